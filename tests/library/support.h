#ifndef TARRY_TESTS_LIBRARY_SUPPORT_H_
#define TARRY_TESTS_LIBRARY_SUPPORT_H_

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "ir/library.h"
#include "runtime/devices.h"
#include "tests/differential/builder.h"

namespace tarry::differential {

using Doubles = std::vector<double>;

// Skips the test if its device is a GPU that is not usable.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  static runtime::Device& device() { return runtime::FindDevice(GetParam()); }
  static bool on_gpu() { return GetParam() == "cuda"; }
};

#define TARRY_TEST_ON_EACH_DEVICE(suite)                                   \
  INSTANTIATE_TEST_SUITE_P(Devices, suite, testing::Values("cpu", "cuda"), \
                           [](const auto& info) { return info.param; })

// The forward convolution.
Term Convolve(const Term& image, const Term& filter,
              const ir::Convolution& map);

Term Number(const Term& like, double value);
Term Relu(const Term& x);

// The outputs of `graph`, which has the inputs of `test`.
std::vector<Doubles> Reference(const Case& test, const ir::Graph& graph);
std::vector<Doubles> RunOn(runtime::Device& device, const Case& test);

// The details of the library calls that the device makes for the case.
std::vector<std::string> CallsOn(runtime::Device& device, const Case& test);

// One unit in the last place for the half types, which round once. For the
// others, the error of a sum of some hundreds of terms.
double Tolerance(DType dtype);

// Whether each element is within `tolerance` times the largest finite one of
// its output. NaN and the infinities must match.
testing::AssertionResult Agree(const std::vector<Doubles>& got,
                               const std::vector<Doubles>& expected,
                               double tolerance);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_LIBRARY_SUPPORT_H_
