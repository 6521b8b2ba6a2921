// The C++ forms of loops, branches and transforms, against values worked out by
// hand.

#include <functional>
#include <map>

#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

using X = const Array&;

class Control : public OnEachDevice {};
TARRY_TEST_ON_EACH_DEVICE(Control);

struct Line {
  Array slope, offset;
  TARRY_NEST(slope, offset)
};

Array Values(const Doubles& values) { return asarray(values); }

TEST_P(Control, AStructIsANestInEveryTransform) {
  const Line line = {Values({2, 3}), Values({5, 7})};
  const auto twice = [](const Line& l) {
    return sum(fori_loop(
        0, 2, [&](X, X y) { return l.slope * y + l.offset; },
        ones_like(l.slope)));
  };
  const Line g = compile(grad(twice))(line);
  EXPECT_TRUE(Holds(g.slope, {9, 13}));
  EXPECT_TRUE(Holds(g.offset, {3, 4}));
  EXPECT_TRUE(Holds(vmap(twice)(line), {19, 37}));
  EXPECT_TRUE(Holds(jvp(twice, line, line).second, {100}));
}

TEST_P(Control, AScanStacksInEitherDirection) {
  const auto body = [](X total, X x) { return std::pair(total + x, total); };
  const Array zero = zeros({}, f64), xs = Values({1, 2, 4});
  EXPECT_TRUE(Holds(scan(body, zero, xs).first, {7}));
  EXPECT_TRUE(Holds(scan(body, zero, xs).second, {0, 1, 3}));
  EXPECT_TRUE(Holds(scan(body, zero, xs, none, true).second, {6, 4, 0}));
}

TEST_P(Control, AnAssociativeScanComposesInOrder) {
  const auto then = [](const Line& a, const Line& b) {
    return Line{b.slope * a.slope, b.slope * a.offset + b.offset};
  };
  const Line all =
      associative_scan(then, Line{Values({2, 3, 4}), Values({1, 1, 1})});
  EXPECT_TRUE(Holds(all.slope, {2, 6, 24}));
  EXPECT_TRUE(Holds(all.offset, {1, 4, 17}));
}

TEST_P(Control, EachItemTakesItsOwnBranch) {
  const std::vector<std::function<Array(X)>> branches = {
      [](X x) { return -x; }, [](X x) { return x * x; }};
  const auto chosen = [&](X x) {
    return cond(x < 0, branches[0], branches[1], x);
  };
  EXPECT_TRUE(Holds(vmap(chosen)(Values({-2, 3})), {2, 9}));
  EXPECT_TRUE(Holds(vmap(grad(chosen))(Values({-2, 3})), {-1, 6}));
  const auto by_index = [&](X i, X x) { return switch_(i, branches, x); };
  EXPECT_TRUE(
      Holds(vmap(by_index, {0, none})(asarray({-5, 1, 9}), full({}, 3.0, f64)),
            {-3, 9, 9}));
}

TEST_P(Control, AWhileLoopHasAGradient) {
  const auto first_power_over_20 = [](X x) {
    return while_loop([](X y) { return y <= 20; }, [&](X y) { return y * x; },
                      x);
  };
  EXPECT_TRUE(
      Holds(vmap(grad(first_power_over_20))(Values({2, 3, 5})), {80, 27, 10}));
}

TEST_P(Control, JacobiansAgreeAndAHessianIsSymmetric) {
  const auto f = [](X x) { return x * x(0); };
  const Array x = Values({2, 3});
  EXPECT_TRUE(Holds(jacfwd(f)(x), f64, {2, 2}, {4, 0, 3, 2}));
  EXPECT_TRUE(Holds(jacrev(checkpoint(f))(x), f64, {2, 2}, {4, 0, 3, 2}));
  EXPECT_TRUE(Holds(hessian([&](X v) { return sum(f(v)); })(x), {2, 1, 1, 0}));
}

TEST_P(Control, AForwardRuleServesBothModes) {
  const auto f = custom_jvp([](X x) { return round(x); },
                            [](X tangent, X y, X) { return tangent * y; });
  const Array x = Values({2.25, 3.25});
  EXPECT_TRUE(Holds(jvp(f, x, Values({1, 2})).second, {2, 6}));
  EXPECT_TRUE(Holds(grad([&](X v) { return sum(f(v)); })(x), {2, 3}));
}

TEST_P(Control, ACarryThatChangesIsNamed) {
  const Line line = {ones({2}), ones({2})};
  const auto narrow = [](X, const Line& l) {
    return Line{l.slope, astype(l.offset, f16)};
  };
  EXPECT_ERROR(DTypeError, fori_loop(0, 3, narrow, line),
               "starts as f32[2], but the body gives f16[2]");
  using Table = std::map<int, Array>;
  EXPECT_ERROR(
      ValueError,
      fori_loop(
          0, 3, [](X, const Table&) { return Table(); }, Table{{1, ones({})}}),
      "lengths or keys");
}

}  // namespace
}  // namespace tarry::test
