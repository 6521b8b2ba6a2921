#ifndef TARRY_TESTS_GPU_H_
#define TARRY_TESTS_GPU_H_

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

// Ends the test if `why`, the reason that no GPU is usable, is not empty. The
// test is skipped, or fails under TARRY_REQUIRE_GPU=1.
#define TARRY_SKIP_WITHOUT_GPU(why)                                \
  do {                                                             \
    const std::string reason = (why);                              \
    if (reason.empty()) break;                                     \
    ASSERT_STRNE(std::getenv("TARRY_REQUIRE_GPU"), "1") << reason; \
    GTEST_SKIP() << reason;                                        \
  } while (false)

#endif  // TARRY_TESTS_GPU_H_
