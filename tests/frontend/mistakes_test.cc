// Each mistake stands beside the nearest right form, so that it is known to
// fail for its own reason.

#include <gtest/gtest.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "tarry/tarry.h"

namespace {

namespace ta = tarry;

#define COMPILES(expression)                                             \
  []<typename A>(A*) {                                                   \
    return requires(A a, A b, decltype(a.at(0))& named) { expression; }; \
  }(static_cast<ta::Array*>(nullptr))

#define EXPECT_ONLY_FIRST_COMPILES(right, wrong) \
  EXPECT_TRUE(COMPILES(right));                  \
  EXPECT_FALSE(COMPILES(wrong))

TEST(Mistakes, AssigningToATemporaryDoesNotCompile) {
  EXPECT_ONLY_FIRST_COMPILES(a.at(0) = b, a(0) = b);
  EXPECT_ONLY_FIRST_COMPILES(a.at(0) += b, a(0) += b);
  EXPECT_ONLY_FIRST_COMPILES(a.at(0, 1) = 2, a(0).at(1) = 2);
  EXPECT_ONLY_FIRST_COMPILES(a.at(0) = b(1), a.at(0) = b.at(1));
  EXPECT_ONLY_FIRST_COMPILES(std::move(named) = b, named = b);
}

TEST(Mistakes, SquareBracketsDoNotCompile) {
  EXPECT_ONLY_FIRST_COMPILES(a(0), a[0]);
}

TEST(Mistakes, ShortCircuitLogicOfArraysDoesNotCompile) {
  EXPECT_ONLY_FIRST_COMPILES(a & b, a && b);
  EXPECT_ONLY_FIRST_COMPILES(a | b, a || b);
  EXPECT_TRUE((std::is_constructible_v<bool, ta::Array>));
  EXPECT_FALSE((std::is_convertible_v<ta::Array, bool>));
}

TEST(Mistakes, MaxOfTwoArraysDoesNotCompile) {
  using std::max;
  EXPECT_ONLY_FIRST_COMPILES(maximum(a, b), max(a, b));
  EXPECT_ONLY_FIRST_COMPILES(minimum(a, b), min(a, b));
  EXPECT_ONLY_FIRST_COMPILES(maximum(a, 0.0), max(a, 0.0));
}

TEST(Mistakes, EmptyAxesAndBareFlagsDoNotCompile) {
  EXPECT_ONLY_FIRST_COMPILES(sum(a, {0}), sum(a, {}));
  EXPECT_ONLY_FIRST_COMPILES(max(a, ta::all_axes), max(a, {}));
  EXPECT_ONLY_FIRST_COMPILES(sum(a, ta::keepdims), sum(a, true));
  EXPECT_ONLY_FIRST_COMPILES(sum(a, 0, ta::keepdims), sum(a, 0, true));
  EXPECT_ONLY_FIRST_COMPILES(var(a, 0, ta::correction(1)), var(a, 0, true));
  EXPECT_ONLY_FIRST_COMPILES(sort(a, ta::descending), sort(a, ta::keepdims));
}

}  // namespace
