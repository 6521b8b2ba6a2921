#ifndef TARRY_TESTS_FRONTEND_FIXTURE_H_
#define TARRY_TESTS_FRONTEND_FIXTURE_H_

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tarry/tarry.h"

namespace tarry::test {

using Doubles = std::vector<double>;

// Runs each test inside a Scope for its device, and skips it if that is a GPU
// that is not usable.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

 private:
  std::optional<Scope> scope_;
};

#define TARRY_TEST_ON_EACH_DEVICE(suite)                                   \
  INSTANTIATE_TEST_SUITE_P(Devices, suite, testing::Values("cpu", "cuda"), \
                           [](const auto& info) { return info.param; })

// Whether `x` has exactly these values. NaN matches NaN, and -0.0 only itself.
testing::AssertionResult Holds(const Array& x, const Doubles& values);
testing::AssertionResult Holds(const Array& x, DType dtype, const Shape& shape,
                               const Doubles& values);

// Whether `action` throws an E whose message has `text` in it.
template <typename E>
testing::AssertionResult Throws(const std::function<void()>& action,
                                const std::string& text) {
  try {
    action();
  } catch (const E& error) {
    if (std::string(error.what()).find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

#define EXPECT_ERROR(type, statement, text) \
  EXPECT_TRUE(::tarry::test::Throws<type>([&] { statement; }, text))

// The pending results of program text.
std::vector<Array> RunText(const std::string& text,
                           const std::map<std::string, Array>& inputs = {});

}  // namespace tarry::test

#endif  // TARRY_TESTS_FRONTEND_FIXTURE_H_
