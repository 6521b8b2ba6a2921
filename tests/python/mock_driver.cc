// The mock CUDA driver as a shared library, and its record for ctypes.

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "tests/runtime/mock_cuda.h"

using tarry::runtime::Mock;

extern "C" {

// How many times the first stream was made to wait for the second.
int mock_waits(CUstream waiting, CUstream awaited) {
  return static_cast<int>(
      std::ranges::count(Mock().waits, std::pair(waiting, awaited)));
}

int mock_synchronisations() { return Mock().synchronisations; }

bool mock_failed() {
  return testing::UnitTest::GetInstance()->ad_hoc_test_result().Failed();
}

}  // extern "C"

extern "C" void mock_set_version(int version) {
  tarry::runtime::Mock().version = version;
}
