// What could otherwise be wrong in silence, in C++ and in program text.

#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include <thread>

#include "tarry/tarry.h"
#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

class Defaults : public OnEachDevice {};
TARRY_TEST_ON_EACH_DEVICE(Defaults);

TEST_P(Defaults, ACompiledFunctionSeesWhatItCapturesChange) {
  Array w = asarray({1, 2}, f32);
  std::vector<Array> others = {asarray({0, 0}, f32)};
  int traces = 0;
  const auto apply = compile([&](const Array& x) {
    ++traces;
    return x * w + others[0];
  });
  const Array x = ones({2});
  EXPECT_TRUE(Holds(apply(x), {1, 2}));
  const Array kept = w;
  w += 1;
  EXPECT_TRUE(Holds(apply(x), {2, 3}));
  w.at(0) = 7;
  EXPECT_TRUE(Holds(apply(x), {7, 3}));
  others = {asarray({1, 1}, f32)};
  EXPECT_TRUE(Holds(apply(x), {8, 4}));
  apply(x);
  EXPECT_EQ(traces, 4);
}

TEST_P(Defaults, ACompiledFunctionCannotAssignToWhatItCaptures) {
  Array w = asarray({1, 2}, f32);
  const auto step = compile([&](const Array& x) { return w -= x; });
  EXPECT_ERROR(ValueError, step(ones({2})), "return its new value");
  EXPECT_TRUE(Holds(w, {1, 2}));
}

TEST_P(Defaults, NumbersInACompiledFunctionAreCpps) {
  const auto scale = [](const Array& x, auto n) { return x * (n / 2) + n % 4; };
  const auto compiled = compile(scale);
  const Array x = asarray({10}, f32);
  for (const int n : {7, -7}) {
    EXPECT_TRUE(Holds(compiled(x, n), scale(x, n).to_vector<double>()));
  }
  const auto add =
      compile([](const Array& y, const Array& n) { return y + n; });
  EXPECT_TRUE(Holds(add(asarray({1}, u8), 3), {4}));
  EXPECT_THROW(add(asarray({1}, u8), 300), Error);
}

TEST_P(Defaults, WorkOnAnotherThreadIsDifferentiated) {
  const auto loss = [](const Array& x) {
    Array square;
    std::thread([&] { square = x * x; }).join();
    return sum(x + square);
  };
  EXPECT_TRUE(Holds(grad(loss)(asarray({1, 2}, f32)), {3, 5}));
}

TEST_P(Defaults, ThreadsThatWriteTheirOwnRowsLoseNothing) {
  Array a = zeros({4, 40});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int row = 0; row < 4; ++row) {
    threads.emplace_back([&a, row] {
      for (int column = 0; column < 40; ++column) a.at(row, column) = 1;
    });
  }
  threads.clear();
  EXPECT_TRUE(Holds(sum(a), {160}));
}

TEST_P(Defaults, ADefaultFloatNeverRoundsAnF64Result) {
  const Array one = ones({1}, f64);
  EXPECT_TRUE(Holds(one * (arange(1, 2) * 0.1), f64, {1}, {0.1}));
  const Array of_data = asarray(std::vector<int>{1}) * 0.1;
  EXPECT_ERROR(DTypeError, one * of_data, "dtype=");
  const Scope doubles{f64};
  EXPECT_TRUE(Holds(asarray(std::vector<int>{1}) * 0.1, f64, {1}, {0.1}));
  EXPECT_TRUE(Holds(RunText("y = ones(1, f64) * [0.1]")[0], {0.1}));
}

TEST(Sharing, ACopyOfBorrowedMemoryKeepsItsValues) {
  const Scope scope{Device("cpu")};
  std::vector<float> host = {1, 2};
  const Array borrowed = borrow({host.data(), {2}, f32});
  const Array kept = copy(borrowed * 2);
  host[0] = 9;
  EXPECT_TRUE(Holds(kept, {2, 4}));
}

TEST(Sharing, DlpackCopiesUnlessItLends) {
  const Scope scope{Device("cpu")};
  Array x = asarray({1, 2}, f32);
  const Array before = x;
  for (DLManagedTensorVersioned* tensor : {to_dlpack(x), lend_dlpack(x)}) {
    const bool lent = (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
    static_cast<float*>(tensor->dl_tensor.data)[lent ? 1 : 0] = 9;
    tensor->deleter(tensor);
  }
  EXPECT_TRUE(Holds(x, {1, 9}));
  EXPECT_TRUE(Holds(before, {1, 2}));
}

TEST(ProgramLimits, EachArrayThatACallMakesIsAStep) {
  const Scope scope{Device("cpu")};
  for (const std::string call : {"unstack(x)", "diff(x, 1000)"}) {
    const std::string text =
        "x = zeros(1000000)\nfor i in range(100000):\n    y = " + call +
        "\n    n = i\nz = x + 1";
    EXPECT_ERROR(Error, RunText(text), "steps") << call;
  }
}

}  // namespace
}  // namespace tarry::test
