// Cases that random graphs reach too seldom, on every back end.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "codegen/compile.h"
#include "tests/differential/backend.h"
#include "tests/differential/builder.h"
#include "tests/differential/sweep.h"

namespace tarry::differential {
namespace {

// Too long for the small device below to keep on chip.
constexpr int64_t kLongRow = 70001;

struct Device {
  Backend backend;
  codegen::Target target;
};

// Each available back end, planned as a small device with no clusters.
std::vector<Device> Devices() {
  std::vector<Device> devices;
  for (const Backend& backend :
       {CpuBackend(), EmulatorBackend(), GpuBackend()}) {
    if (!backend.why_unavailable.empty()) continue;
    codegen::Target target = backend.target(0);
    target.processors = 1;
    target.max_cluster = 1;
    target.cache_bytes = 1 << 16;
    devices.push_back({backend, target});
  }
  return devices;
}

// The emulator as a small Hopper, and the GPU if it is one.
std::vector<Device> ClusterDevices() {
  std::vector<Device> devices;
  Backend hopper = EmulatorBackend();
  hopper.target = [](uint64_t) { return codegen::CudaTarget(90); };
  for (const Backend& backend : {hopper, GpuBackend()}) {
    if (!backend.why_unavailable.empty()) continue;
    codegen::Target target = backend.target(0);
    target.processors = 1;
    target.max_cluster = 16;
    target.cache_bytes = 1 << 16;
    if (target.arch == 90) devices.push_back({backend, target});
  }
  return devices;
}

void ExpectRight(const std::vector<Term>& outputs) {
  const Case test = outputs[0].builder->Finish(outputs);
  for (const auto& [backend, target] : Devices()) {
    EXPECT_EQ(Check(backend, target, test, 0, /*also_unfused=*/false), "")
        << target.Name() << "\n"
        << CaseText(test);
  }
}

Term Number(Builder& b, double value, DType dtype = f32) {
  return b.Scalar(ir::Literal::FromDouble(value, dtype), dtype);
}

TEST(Regression, ARowOfOddLengthMayFillAClusterOfAnySize) {
  constexpr int64_t kWidth = 200003;
  Builder b;
  const Term x = Cast(b.Input(bf16, {3, kWidth}, {.seed = 1}), f32);
  const Term weights = Cast(b.Input(bf16, {kWidth}, {.seed = 2}), f32);
  const Term d = x - Reduce(Combiner::kMax, x, 2);
  const Term total = Reduce(Combiner::kSum, d * d, 2);
  const Case test = b.Finish({Cast(d * total * weights, bf16)});
  for (const auto& [backend, target] : ClusterDevices()) {
    EXPECT_EQ(Check(backend, target, test, 0, /*also_unfused=*/false), "");
    const codegen::Plan plan = codegen::Compile(test.graph, target);
    EXPECT_EQ(std::get<codegen::Launch>(plan.steps.at(0).action).cluster, 10);
  }
}

TEST(Regression, TheNinthAxisDoesNotHideATypeOfEightBits) {
  Builder b;
  const Term x = b.Input(i8, {3, 3, 2, 3, 2, 3, 3, 2, 3, 3}, {.seed = 1});
  const Term turned = Permute(x, {9, 7, 5, 3, 1, 8, 6, 4, 2, 0});
  ExpectRight({turned});
  ExpectRight({Reduce(Combiner::kSum, turned, 1 << 9)});
}

TEST(Regression, ResultsInTwoLayoutsShareATile) {
  for (const Shape& shape : {Shape{2, 136, 200}, Shape{3, 131, 77}}) {
    for (const DType dtype : {f32, bf16, f64, i8}) {
      Builder b;
      const auto turned = [](const Term& x) { return Permute(x, {0, 2, 1}); };
      const Term x = b.Input(dtype, shape, {.seed = 1});
      const Term y =
          b.Input(dtype, {shape[0], shape[2], shape[1]}, {.seed = 2});
      const Term sum = x + turned(y);
      const Case test = b.Finish(
          {sum, turned(sum), turned(x), turned(Apply(Op::kLess, {x, sum}))});
      for (auto& [backend, target] : ClusterDevices()) {
        // Then one kernel is always the quickest.
        target.launch_seconds = 1;
        EXPECT_EQ(Check(backend, target, test, 0, /*also_unfused=*/false), "");
        const codegen::Plan plan = codegen::Compile(test.graph, target);
        ASSERT_EQ(plan.steps.size(), 1);
        EXPECT_EQ(plan.sources.at(0).name, "tarry_tiled");
      }
    }
  }
}

// Costly elements leave each thread few of them, so a short row outgrows the
// team that was first chosen for it.
TEST(Regression, RowsThatShareABlockKeepTheirOwnReductions) {
  for (const int64_t width : {300, 1100, 1500}) {
    Builder b;
    const Term x = b.Input(f64, {130, width}, {.seed = 1});
    const Term y =
        Apply(Op::kExp, {Apply(Op::kCos, {x})}) + Apply(Op::kSin, {x});
    const Case test =
        b.Finish({Apply(Op::kExp, {y - Reduce(Combiner::kMax, y, 2)})});
    for (const auto& [backend, target] : ClusterDevices()) {
      EXPECT_EQ(Check(backend, target, test, 0, /*also_unfused=*/false), "")
          << width;
    }
  }
}

// Either side is kept, the sizes suit vectors or not, and a thread's sums may
// outlast one batch.
TEST(Regression, AThinChainIsOneContraction) {
  for (const auto& [rows, columns, depth] :
       {std::array<int64_t, 3>{64, 640, 16}, {37, 301, 5}, {1100, 72, 12}}) {
    for (const DType dtype : {f32, f64}) {
      if (dtype == f64 && depth > 12) continue;
      Builder b;
      const Term w = b.Input(dtype, {rows, depth}, {.seed = 1});
      const Term h = b.Input(dtype, {depth, columns}, {.seed = 2});
      const Term r =
          b.Input(dtype, {rows, columns}, {.seed = 3}) - Matmul(w, h);
      for (const Term& result :
           {Matmul(r, Permute(h, {1, 0})), Matmul(Permute(w, {1, 0}), r),
            Reduce(Combiner::kSum, r * r, 0b10)}) {
        const Case test = b.Finish({result});
        for (const auto& [backend, target] : ClusterDevices()) {
          EXPECT_EQ(Check(backend, target, test, 0, /*also_unfused=*/false),
                    "");
          const codegen::Plan plan = codegen::Compile(test.graph, target);
          const bool too_short = rows < 64 && result.shape[0] == depth;
          EXPECT_EQ(plan.steps.size() == 1, !too_short) << CaseText(test);
        }
      }
    }
  }
}

// Long rows. In each, one element, early or late, is `value`.
Term RowsWith(Builder& b, double value) {
  const Term place = b.Iota({3, 1}) * Number(b, 35000, i64);
  return Apply(Op::kWhere, {Apply(Op::kEqual, {b.Iota({kLongRow}), place}),
                            Number(b, value), b.Input(f32, {3, kLongRow})});
}

TEST(Regression, AMergedSumOfSquaresKeepsAnInfinity) {
  Builder b;
  const Term x = RowsWith(b, INFINITY);
  const Term d = x - Reduce(Combiner::kMin, x, 0b10);
  ExpectRight({Reduce(Combiner::kSum, d * d, 0b10)});
}

TEST(Regression, AMergedSumOfExponentialsKeepsANan) {
  Builder b;
  const Term x = RowsWith(b, -INFINITY);
  const Term e = Apply(Op::kExp, {x - Reduce(Combiner::kMin, x, 0b10)});
  ExpectRight({Reduce(Combiner::kSum, e, 0b10)});
}

TEST(Regression, AVarianceSurvivesAnOutlier) {
  Builder b;
  const Term x = RowsWith(b, 1e6);
  const Term d = x - Reduce(Combiner::kSum, x, 0b10) / Number(b, kLongRow);
  ExpectRight({Reduce(Combiner::kSum, d * d, 0b10)});
}

// Equal terms round the same way each time, so errors add up and do not cancel.
TEST(Regression, ALongSumOfEqualTermsStaysNearPairwise) {
  for (const auto& [shape, axes] :
       {std::pair{Shape{1, 1 << 20}, 0b10}, {Shape{1 << 15, 32}, 0b01}}) {
    Builder b;
    const Term x = Apply(Op::kMaximum, {b.Input(f32, shape), Number(b, 3.1)});
    ExpectRight({Reduce(Combiner::kSum, x, axes)});
  }
}

TEST(Regression, PositionsPast32BitsAreRight) {
  constexpr int64_t kSide = 3'000'017;
  constexpr int64_t kStep = 100'003;
  Builder b;
  const Term all =
      Reshape(Permute(b.Iota({kSide, kSide}), {1, 0}), {kSide * kSide});
  const Term sample = Slice(all, 0, 7, 3000, kStep * 9973);
  const Case test = b.Finish({sample, Reduce(Combiner::kMax, sample, 1)});
  std::vector<int64_t> expected;
  for (int64_t i = 0; i < 3000; ++i) {
    const int64_t position = 7 + i * kStep * 9973;
    expected.push_back(position % kSide * kSide + position / kSide);
  }
  for (const auto& [backend, target] : Devices()) {
    const Results results = backend.run(
        test, Inputs(test), codegen::Compile(test.graph, target), 0);
    std::vector<int64_t> values(expected.size());
    std::memcpy(values.data(), results.outputs[0].data(),
                results.outputs[0].size());
    EXPECT_EQ(values, expected) << target.Name();
    EXPECT_EQ(ir::Literal::Read(results.outputs[1].data(), i64).as_int(),
              std::ranges::max(expected))
        << target.Name();
  }
}

}  // namespace
}  // namespace tarry::differential
