// Each schedule of a loop in the emulator, against the reference evaluator.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "codegen/compile.h"
#include "frontend/transforms/loop.h"
#include "ir/reference/evaluate.h"
#include "tarry/tarry.h"
#include "tests/emulator/emulator.h"

namespace tarry {
namespace {

using Arrays = std::vector<Array>;

class EmulatedLoops : public testing::Test {
 protected:
  void SetUp() override {
    if (!emulator::WhyUnavailable().empty())
      GTEST_SKIP() << emulator::WhyUnavailable();
  }

  // `choice` is a schedule or a tag of one of the kernels.
  void Check(std::string_view choice, const std::vector<Shape>& shapes,
             const detail::ArraysFunction& function) {
    const Scope scope{Device("cpu")};
    Arrays arguments;
    for (const Shape& shape : shapes)
      arguments.push_back(random::uniform(shape, f64, 0.5, 1.5));
    const auto [procedure, captured] =
        frontend::Trace("test", function, arguments);
    const ir::Graph graph = frontend::ValuesOf(*procedure);
    std::vector<std::vector<int64_t>> held;
    std::vector<const void*> inputs;
    for (const Array& x : frontend::Joined({arguments, captured})) {
      inputs.push_back(
          held.emplace_back(bitcast(x, i64).to_vector<int64_t>()).data());
    }
    std::vector<std::vector<double>> expected;
    std::vector<void*> outputs;
    for (const ir::NodeId id : graph.outputs)
      outputs.push_back(expected.emplace_back(graph[id].size()).data());
    ir::reference::Evaluate(graph, inputs, {}, outputs);

    const codegen::Plan plan = codegen::Compile(graph, target_);
    EXPECT_TRUE(std::ranges::any_of(plan.steps,
                                    [&](const codegen::Step& step) {
                                      return step.report.schedule == choice ||
                                             std::ranges::count(
                                                 step.report.tags, choice) > 0;
                                    }))
        << "for " << arguments[0].ndim() << " axes";
    for (const uint64_t seed : {0, 1}) {
      const emulator::Results results =
          emulator::Run(graph, plan, inputs, {}, seed);
      for (size_t k = 0; k < expected.size(); ++k) {
        for (size_t i = 0; i < expected[k].size(); ++i) {
          double actual = 0;
          std::memcpy(&actual, results.outputs[k].data() + i * sizeof actual,
                      sizeof actual);
          ASSERT_NEAR(actual, expected[k][i],
                      1e-10 * (1 + std::abs(expected[k][i])))
              << "result " << k << ", element " << i;
        }
      }
    }
  }

  // A card so small that small loops fill it.
  codegen::Target target_ = [] {
    codegen::Target target = codegen::CudaTarget(90);
    target.processors = 3;
    target.instructions_per_second = 3 * 128 * 1.7e9;
    target.bytes_per_second = 2e10;
    target.cache_bytes = 1024;
    return target;
  }();
};

Array Around(const Array& u) {
  Array total = -2 * u.ndim() * u;
  for (int axis = 0; axis < u.ndim(); ++axis)
    total += roll(u, 1, axis) + roll(u, -1, axis);
  return total;
}

Arrays Scanned(const Arrays& x, bool coupled) {
  const auto [last, all] = scan(
      [&](const Array& h, const Array& row) {
        return std::pair(
            h * 0.5 +
                (coupled ? row / sum(h, -1, keepdims) + flip(h, -1) / 3 : row),
            h * row);
      },
      x[0], x[1], none, /*reverse=*/true);
  return {last, all};
}

Arrays UntilSmall(const Arrays& x) {
  const auto solve = [](const Array& first) {
    return while_loop([](const Array& y) { return max(y) > 0.3; },
                      [](const Array& y) { return roll(y, 1) * y / (y + 1); },
                      first);
  };
  return {x[0].ndim() == 1 ? solve(x[0]) : vmap(solve)(x[0])};
}

Arrays PowerIteration(const Arrays& x) {
  return {fori_loop(
      0, 3,
      [&](const Array&, const Array& v) {
        const Array w = matmul(x[1], sin(v));
        return w / max(w) + astype(argmin(v), f64) / 1000;
      },
      x[0])};
}

TEST_F(EmulatedLoops, ThreadsLoadRowsAhead) {
  Check("prefetched", {{70}, {77, 70}},
        [](const Arrays& x) { return Scanned(x, false); });
}

TEST_F(EmulatedLoops, ThreadsLeaveOnceTheyHaveSettled) {
  Check("settles", {{70}}, [](const Arrays& x) {
    return Arrays{fori_loop(
        0, 90,
        [](const Array&, const Array& y) { return where(y < 2, y * 1.02, y); },
        x[0])};
  });
}

TEST_F(EmulatedLoops, EachThreadStopsByItself) {
  Check("serial", {{300, 3}}, UntilSmall);
}

TEST_F(EmulatedLoops, BlocksTakeItems) {
  Check("block", {{3, 150}}, UntilSmall);
  Check("block", {{2, 300}, {5, 2, 300}},
        [](const Arrays& x) { return Scanned(x, true); });
  Check("block", {{70}, {70, 70}}, PowerIteration);
}

TEST_F(EmulatedLoops, AGridTakesWhatABlockCannot) {
  Check("persistent", {{7001}}, UntilSmall);
  Check("persistent", {{7001}, {3, 7001}},
        [](const Arrays& x) { return Scanned(x, true); });
  Check("persistent", {{190}, {190, 190}}, PowerIteration);
}

TEST_F(EmulatedLoops, StencilsWrapAround) {
  for (const Shape& shape :
       {Shape{100003}, Shape{250, 308}, Shape{12, 100, 84}}) {
    Check("stencil", {shape}, [](const Arrays& x) {
      return Arrays{fori_loop(
          0, 23,
          [](const Array&, const Array& u) {
            return u + 0.1 * (u.ndim() == 3 ? vmap(Around)(u) : Around(u));
          },
          x[0])};
    });
  }
}

TEST_F(EmulatedLoops, StencilsKeepTheirBoundaries) {
  Check("stencil", {{201, 303}, {201, 303}, {}}, [](const Arrays& x) {
    const auto [u, t] = fori_loop(
        0, 13,
        [&](const Array&, const std::pair<Array, Array>& state) {
          const Array wide = pad(state.first, 1);
          Array next = x[1] *
                       (wide(slice(2, none), slice(2, none)) +
                        wide(slice(-2), slice(1, -1))) /
                       3;
          next.at(0) = state.second;
          next.at(slice(), -1) = next(slice(), -2);
          return std::pair(next, state.second + 0.5);
        },
        std::pair(x[0], x[2]));
    return Arrays{u, t};
  });
}

}  // namespace
}  // namespace tarry
