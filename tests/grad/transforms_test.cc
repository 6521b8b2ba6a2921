// grad, value_and_grad, vjp, stop_gradient and custom_vjp, against derivatives
// worked out by hand.

#include <array>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <thread>
#include <unordered_map>

#include "frontend/grad/record.h"
#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

using X = const Array&;

const int kUsesReference = setenv("TARRY_CPU", "reference", 0);

class Transforms : public OnEachDevice {};
TARRY_TEST_ON_EACH_DEVICE(Transforms);

Array Number(double value) { return full({}, value, f64); }
Array SumOfSquares(X x) { return sum(x * x); }

TEST_P(Transforms, GiveTheValueAndTheGradientInTheArgumentsType) {
  for (const DType dtype : {f16, bf16, f32, f64}) {
    const auto [value, gradient] =
        value_and_grad(SumOfSquares)(asarray({1, -2, 3}, dtype));
    EXPECT_TRUE(Holds(value, dtype, {}, {14}));
    EXPECT_TRUE(Holds(gradient, dtype, {3}, {2, -4, 6}));
  }
}

TEST_P(Transforms, KeepTheStructureOfANest) {
  using Layer = std::pair<Array, std::optional<Array>>;
  using Nest = std::tuple<std::map<std::string, std::vector<Layer>>,
                          std::array<Array, 2>, std::unordered_map<int, Array>>;
  const Nest nest = {
      {{"a", {{Number(2), Number(3)}, {Number(5), none}}}, {"b", {}}},
      {Number(7), ones({2})},
      {{9, Number(11)}, {4, Number(13)}}};
  const auto [layers, pair, table] = grad([](const Nest& n) {
    const std::vector<Layer>& a = std::get<0>(n).at("a");
    return a[0].first * *a[0].second + a[1].first * std::get<1>(n)[0] +
           std::get<2>(n).at(9) - 2 * std::get<2>(n).at(4);
  })(nest);
  EXPECT_TRUE(Holds(layers.at("a")[0].first, {3}));
  EXPECT_TRUE(Holds(*layers.at("a")[0].second, {2}));
  EXPECT_TRUE(Holds(layers.at("a")[1].first, {7}));
  EXPECT_FALSE(layers.at("a")[1].second);
  EXPECT_TRUE(layers.at("b").empty());
  EXPECT_TRUE(Holds(pair[0], {5}));
  EXPECT_TRUE(Holds(pair[1], f32, {2}, {0, 0}));
  EXPECT_TRUE(Holds(table.at(9), {1}));
  EXPECT_TRUE(Holds(table.at(4), {-2}));
}

TEST_P(Transforms, MapArraysPairsTheArraysOfNests) {
  using Nest = std::map<std::string, Array>;
  const Nest a = {{"x", Number(1)}, {"y", Number(2)}};
  const auto less = [](X p, X q) { return p - 3 * q; };
  EXPECT_TRUE(Holds(map_arrays(less, a, a).at("y"), {-4}));
  const Nest renamed = {{"x", Number(1)}, {"z", Number(2)}};
  EXPECT_ERROR(ValueError, map_arrays(less, a, renamed), "lengths or keys");
}

TEST_P(Transforms, PassOtherArgumentsAndResultsThrough) {
  int calls = 0;
  const auto [value, gradient] =
      value_and_grad([](Array x, X labels, double scale, int& count) {
        ++count;
        x *= scale;
        return std::tuple(sum(x(labels)), argmax(x), std::string("kept"));
      })(asarray({1.0, 4.0}), asarray({1, 1, 0}), 0.5, calls);
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(Holds(std::get<0>(value), {4.5}));
  EXPECT_TRUE(Holds(std::get<1>(value), {1}));
  EXPECT_EQ(std::get<2>(value), "kept");
  EXPECT_TRUE(Holds(gradient, {0.5, 1}));
}

TEST_P(Transforms, TellAnArgumentFromTheSameArrayElsewhere) {
  const Array x = Number(3);
  EXPECT_TRUE(Holds(grad([&](X a) { return a * x; })(x), {3}));
  EXPECT_TRUE(Holds(grad([](X a, X b) { return a * b; })(x, x), {3}));
  const auto both = grad([](const std::vector<Array>& v) {
    return v[0] * v[1] * v[1];
  })(std::vector{x, x});
  EXPECT_TRUE(Holds(both[0], {9}));
  EXPECT_TRUE(Holds(both[1], {18}));
  EXPECT_TRUE(Holds(grad([](X a) { return a; })(x), {1}));
  EXPECT_TRUE(Holds(grad([&](X) { return x; })(x), {0}));
}

TEST_P(Transforms, AllowReadingValuesInsideTheFunction) {
  const auto f = [](X x) {
    Array y = x;
    while (sum(y) < 100) {
      y = y * x;
      eval(x, y);
    }
    return max(y);
  };
  EXPECT_TRUE(Holds(grad(f)(asarray({2.0, 3.0}) + 0), {0, 5 * 81}));
}

TEST_P(Transforms, NestWithoutConfusingTheirVariables) {
  const auto fourth = [](X x) { return square(square(x)); };
  EXPECT_TRUE(Holds(grad(grad(fourth))(Number(3)), {108}));
  EXPECT_TRUE(Holds(grad(grad(grad(fourth)))(Number(3)), {72}));
  EXPECT_TRUE(Holds(grad(grad(grad(grad(grad(fourth)))))(Number(3)), {0}));
  // d/dx (x * d/dy (x + y)) is 1, and d/dx (x * d/dy (x * y)) is 2x.
  const auto added = [](X x) {
    return x * grad([&](X y) { return x + y; })(x);
  };
  const auto scaled = [](X x) {
    return x * grad([&](X y) { return x * y; })(x);
  };
  EXPECT_TRUE(Holds(grad(added)(Number(5)), {1}));
  EXPECT_TRUE(Holds(grad(scaled)(Number(5)), {10}));
}

TEST_P(Transforms, APullbackServesManyCotangentsAndIsDifferentiable) {
  const Array a = asarray({1.0, 2.0});
  const auto [value, pullback] = vjp(
      [](X x, X y) { return std::tuple(x * y, x, argmax(x)); }, a, Number(3));
  EXPECT_TRUE(Holds(std::get<0>(value), {3, 6}));
  const auto [dx, dy] = pullback({asarray({1.0, 10.0}), a, Array()});
  EXPECT_TRUE(Holds(dx, {4, 32}));
  EXPECT_TRUE(Holds(dy, {21}));
  EXPECT_TRUE(Holds(std::get<0>(pullback({Array(), a, Array()})), {1, 2}));
  // The pullback of a pullback is the Jacobian's product with a vector.
  const auto back = vjp([](X x) { return cumsum(x * x); }, a).second;
  EXPECT_TRUE(Holds(vjp(back, zeros_like(a)).second(a), {2, 10}));
}

TEST_P(Transforms, StopGradientHidesAValueFromEveryOrder) {
  const auto f = [](X x) { return x * x * stop_gradient(std::vector{x})[0]; };
  EXPECT_TRUE(Holds(f(Number(3)), {27}));
  EXPECT_TRUE(Holds(grad(f)(Number(3)), {18}));
  EXPECT_TRUE(Holds(grad(grad(f))(Number(3)), {6}));
  const auto text = [](X x) {
    return RunText("x * stop_gradient(x)", {{"x", x}})[0];
  };
  EXPECT_TRUE(Holds(grad(text)(Number(3)), {3}));
}

TEST_P(Transforms, ACustomRuleReplacesTheGradientAtEveryOrder) {
  const auto f = custom_vjp([](X x) { return round(x); },
                            [](X g, X y, X x) { return g * y * x; });
  EXPECT_TRUE(Holds(f(Number(2.25)), {2}));
  EXPECT_TRUE(Holds(grad(f)(Number(2.25)), {4.5}));
  EXPECT_TRUE(Holds(grad(grad(f))(Number(2.25)), {4.5 * 2.25 + 2}));
  // The forward function may return its argument.
  const auto reversed =
      custom_vjp([](X x) { return x; }, [](X g, X, X) { return -g; });
  EXPECT_TRUE(
      Holds(grad([&](X x) { return 3 * reversed(x) + x; })(Number(1)), {-2}));
}

TEST_P(Transforms, ACustomRuleRunsOnceForAllItsResults) {
  using Three = std::tuple<Array, Array, Array>;
  int calls = 0;
  const auto f = custom_vjp(
      [](X x, X y, X n) { return Three(n + 1, x * y, x + y); },
      [&](const Three& g, const Three&, X x, X y, X) {
        ++calls;
        const auto& [count, product, total] = g;
        return Three(product * y + total, product * x + total, Array());
      });
  const auto both = [&](X x) {
    const auto [count, product, total] = f(x, x * x, asarray({1}));
    return product + 10 * total;
  };
  EXPECT_TRUE(Holds(grad(both)(Number(2)), {12 + 50}));
  EXPECT_EQ(calls, 1);
  const auto last = [&](X x) {
    return std::get<2>(f(Number(1), x, asarray({1})));
  };
  EXPECT_TRUE(Holds(grad(last)(Number(2)), {1}));
}

TEST_P(Transforms, CrossDevices) {
  const Array x = asarray({1.0, 2.0});
  const Array gradient =
      grad([](X a) { return SumOfSquares((3 * a).to("cpu")); })(x);
  EXPECT_EQ(gradient.device(), x.device());
  EXPECT_TRUE(Holds(gradient, {18, 36}));
}

TEST_P(Transforms, SayWhatIsWrong) {
  const Array x = ones({2});
  const auto same = [](X a) { return a; };
  EXPECT_ERROR(ShapeError, grad(same)(x), "one element, but gave f32[2]");
  EXPECT_ERROR(DTypeError, grad([](X a) { return argmax(a); })(x),
               "real float");
  EXPECT_ERROR(DTypeError, grad([](X a) { return sum(complex(a, a)); })(x),
               "c64");
  EXPECT_ERROR(DTypeError, grad(SumOfSquares)(arange(2)),
               "array 0 of the argument is i64[2]");
  EXPECT_ERROR(ValueError, grad(SumOfSquares)(Array()), "holds nothing");
  EXPECT_ERROR(ValueError, grad([](X) { return Array(); })(x), "holds nothing");
  EXPECT_ERROR(ShapeError, vjp(same, x).second(ones({3})),
               "cotangent is f32[3]");
  EXPECT_ERROR(DTypeError, vjp(same, x).second(ones({2}, f64)),
               "cotangent is f64[2]");
  EXPECT_ERROR(ValueError, vjp([](X a) { return unstack(a); }, x).second({x}),
               "lengths");
  const auto wrong = custom_vjp(SumOfSquares, [](X g, X, X) { return g; });
  EXPECT_ERROR(ShapeError, grad(wrong)(x), "custom_vjp: array 0");
  const auto captures = [](X a) {
    return custom_vjp([&](X b) { return sum(a * b); },
                      [](X, X, X b) { return b; })(a);
  };
  EXPECT_ERROR(ValueError, grad(captures)(x), "captures");
}

TEST_P(Transforms, LeaveNoRecordAfterAnException) {
  const auto throws = [](X x) -> Array {
    const Scope scope(Math::fast);
    throw std::runtime_error(to_string(x * x));
  };
  const auto survives = [&](X x) {
    EXPECT_THROW(grad(throws)(x), std::runtime_error);
    return x * x;
  };
  EXPECT_TRUE(Holds(grad(survives)(Number(4)), {8}));
  const int64_t before = stats().bytes_in_use;
  EXPECT_THROW(grad(grad(throws))(asarray({1.0})), std::runtime_error);
  EXPECT_FALSE(frontend::IsRecording());
  EXPECT_EQ(stats().bytes_in_use, before);
}

TEST_P(Transforms, ThreadsDifferentiateOneArrayAtOnce) {
  const Array x = asarray({1.0, 2.0});
  std::vector<std::thread> threads;
  for (const double scale : {1, 2, 3, 4}) {
    threads.emplace_back([&x, scale] {
      for (int i = 0; i < 20; ++i) {
        const Array g = grad([&](X a) { return scale * SumOfSquares(a); })(x);
        EXPECT_TRUE(Holds(g, {2 * scale, 4 * scale}));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace tarry::test
