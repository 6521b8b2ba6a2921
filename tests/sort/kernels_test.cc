// The sorting kernels against std::stable_sort, at the lengths where one method
// gives way to the next and where tiles are ragged.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/compile.h"
#include "ir/results.h"
#include "runtime/devices.h"
#include "runtime/execute/run_graph.h"
#include "tests/emulator/emulator.h"
#include "tests/gpu.h"

namespace tarry {
namespace {

using Bytes = std::vector<std::byte>;
using Runner = std::function<std::vector<Bytes>(const ir::Graph&, const void*)>;

enum Wanted : uint8_t { kValues = 1, kPositions = 2, kBoth = 3 };

struct Problem {
  DType dtype;
  int64_t outer;
  int64_t length;
  int64_t inner = 1;
  Wanted wanted = kBoth;
};

// Any bits at all, mixed with many ties and with every kind of special value.
Bytes MakeData(DType dtype, int64_t count) {
  const int size = itemsize(dtype);
  const uint64_t sign = uint64_t{1} << (8 * size - 1);
  uint64_t highest = 0;
  ir::Literal::Highest(dtype).Write(&highest, dtype);
  const uint64_t special[] = {0,           1,           highest,
                              highest - 1, highest + 1, sign - 1};
  std::mt19937_64 random(count);
  Bytes data(count * size);
  for (int64_t i = 0; i < count; ++i) {
    uint64_t bits = random();
    if (random() % 4 == 0) bits = special[bits % 6] ^ (random() & sign);
    if (dtype == bool_) bits &= 1;
    std::memcpy(&data[i * size], &bits, size);
  }
  return data;
}

bool Less(ir::Literal a, ir::Literal b, DType dtype) {
  if (ir::IsSigned(dtype)) return a.as_int() < b.as_int();
  if (!ir::IsFloat(dtype)) return a.bits < b.bits;
  return !std::isnan(a.as_double()) &&
         (std::isnan(b.as_double()) || a.as_double() < b.as_double());
}

std::vector<Bytes> Expected(const Problem& p, const Bytes& data,
                            bool descending) {
  const int size = itemsize(p.dtype);
  Bytes values(data.size());
  Bytes positions(data.size() / size * 8);
  std::vector<ir::Literal> line(p.length);
  std::vector<int64_t> order(p.length);
  for (int64_t segment = 0; segment < p.outer * p.inner; ++segment) {
    const auto at = [&](int64_t i) {
      return (segment / p.inner * p.length + i) * p.inner + segment % p.inner;
    };
    for (int64_t i = 0; i < p.length; ++i) {
      line[i] = ir::Literal::Read(&data[at(i) * size], p.dtype);
    }
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return Less(line[descending ? b : a], line[descending ? a : b], p.dtype);
    });
    for (int64_t i = 0; i < p.length; ++i) {
      std::memcpy(&values[at(i) * size], &data[at(order[i]) * size], size);
      std::memcpy(&positions[at(i) * 8], &order[i], 8);
    }
  }
  if (p.wanted == kBoth) return {values, positions};
  return {p.wanted == kValues ? values : positions};
}

void Check(const Runner& run, const Problem& p, bool descending) {
  const ir::Shape shape = {p.outer, p.length, p.inner};
  ir::Graph graph;
  const ir::NodeId x = graph.Add({.dtype = p.dtype, .shape = shape});
  graph.inputs[0].alignment = itemsize(p.dtype);
  const std::vector<ir::NodeId> results =
      ir::AddWithResults(graph, {{.op = ir::Op::kSort,
                                  .dtype = p.dtype,
                                  .attrs = {1, descending, p.length}},
                                 {x}});
  if (p.wanted != kPositions) graph.outputs.push_back(results[0]);
  if (p.wanted != kValues) graph.outputs.push_back(results[1]);
  const Bytes data = MakeData(p.dtype, graph[x].size());
  EXPECT_TRUE(run(graph, data.data()) == Expected(p, data, descending))
      << p.dtype << "[" << p.outer << ", " << p.length << ", " << p.inner
      << "], results " << int{p.wanted} << (descending ? ", descending" : "");
}

// The direction is an argument, so the problems can take turns at it.
void CheckAll(const Runner& run, const std::vector<Problem>& problems) {
  for (size_t i = 0; i < problems.size(); ++i) {
    Check(run, problems[i], i % 2 == 1);
  }
}

struct Selection {
  Problem problem;
  int64_t k = 1;
};

// Against the start of a whole sort. Any NaN stands for another.
void CheckSelections(const Runner& run,
                     const std::vector<Selection>& selections) {
  bool descending = false;
  for (const auto& [p, k] : selections) {
    descending = !descending;
    ir::Graph graph;
    const ir::NodeId x =
        graph.Add({.dtype = p.dtype, .shape = {p.outer, p.length, p.inner}});
    graph.outputs = ir::AddWithResults(
        graph,
        {{.op = ir::Op::kSort, .dtype = p.dtype, .attrs = {1, descending, k}},
         {x}});
    const Bytes data = MakeData(p.dtype, graph[x].size());
    const auto got = run(graph, data.data());
    const auto sorted = Expected(p, data, descending);
    int64_t wrong = 0;
    for (const int result : {0, 1}) {
      const DType dtype = graph[graph.outputs[result]].dtype;
      for (int64_t i = 0; i < p.outer * k * p.inner; ++i) {
        const int64_t from =
            i / (k * p.inner) * p.length * p.inner + i % (k * p.inner);
        const ir::Literal a =
            ir::Literal::Read(&got[result][i * itemsize(dtype)], dtype);
        const ir::Literal b =
            ir::Literal::Read(&sorted[result][from * itemsize(dtype)], dtype);
        wrong +=
            int{a != b && !(ir::IsFloat(dtype) && std::isnan(a.as_double()) &&
                            std::isnan(b.as_double()))};
      }
    }
    EXPECT_EQ(wrong, 0) << p.dtype << "[" << p.outer << ", " << p.length << ", "
                        << p.inner << "], k = " << k;
  }
}

std::vector<Selection> SomeSelections() {
  return {{{f32, 3, 4000}, 50}, {{f32, 2, 1001}, 250}, {{bf16, 2, 300, 3}, 1},
          {{i8, 1, 40001}, 33}, {{f64, 2, 3000}, 700}, {{u64, 2, 999}, 7}};
}

Runner OnDevice(runtime::Device& device, const codegen::Target& target) {
  return [&device, target](const ir::Graph& graph, const void* data) {
    return runtime::RunPlan(device, graph, codegen::Compile(graph, target),
                            {&data, 1}, {})
        .outputs;
  };
}

TEST(SortKernels, TheCpuSortsShortLongAndSharedSegmentsStably) {
  CheckAll(OnDevice(runtime::CpuDevice(), codegen::CpuTarget(4)),
           {{f32, 3, 1},
            {f32, 999, 2},
            {f32, 5, 17},
            {f32, 130, 256},
            {f32, 131, 257},
            {f32, 2, 300, 3},
            {f32, 1, 70001},
            {f32, 3, 66000},
            {f64, 2, 37, 1, kPositions},
            {f64, 2, 1000, 1, kPositions},
            {f64, 1, 70001, 1, kPositions},
            {i16, 3, 50, 1, kValues},
            {i16, 3, 999, 1, kValues},
            {i16, 1, 70001, 1, kValues},
            {bool_, 2, 500},
            {bool_, 1, 70001}});
}

TEST(SortKernels, TheCpuSelectsTheStartOfASort) {
  CheckSelections(OnDevice(runtime::CpuDevice(), codegen::CpuTarget(4)),
                  SomeSelections());
}

TEST(SortKernels, TheEmulatedGpuSortsAndSelectsStably) {
  if (!emulator::WhyUnavailable().empty()) {
    GTEST_SKIP() << emulator::WhyUnavailable();
  }
  uint64_t seed = 0;
  const Runner run = [&](const ir::Graph& graph, const void* data) {
    return emulator::Run(graph,
                         codegen::Compile(graph, codegen::CudaTarget(90)),
                         {&data, 1}, {}, ++seed)
        .outputs;
  };
  CheckAll(run, {{f32, 300, 3},
                 {f32, 130, 10},
                 {f32, 100, 35},
                 {f32, 2, 4352},
                 {f32, 2, 4353},
                 {f32, 2, 8001},
                 {f64, 3, 1500, 1, kValues},
                 {bf16, 1, 16001, 1, kPositions},
                 {i64, 1, 4700, 1, kValues},
                 {i8, 1, 8000, 2}});
  CheckSelections(run, SomeSelections());
}

class GpuSort : public testing::Test {
 protected:
  void SetUp() override {
    TARRY_SKIP_WITHOUT_GPU(runtime::WhyCudaIsUnusable());
  }

  static void CheckOnGpu(const std::vector<Problem>& problems) {
    runtime::Device& device = runtime::FindDevice("cuda");
    CheckAll(OnDevice(device, device.target()), problems);
  }
};

// Small enough for compute-sanitizer's racecheck.
TEST_F(GpuSort, EachKernelIsStable) {
  CheckOnGpu({{f32, 300, 7}, {f32, 5, 1000}, {f32, 1, 16001}});
}

TEST_F(GpuSort, EveryDTypeSortsOnChipAndByDigits) {
  std::vector<Problem> problems;
  for (DType dtype : ir::kAllDTypes) {
    problems.insert(problems.end(),
                    {{dtype, 9, 700}, {dtype, 2, 20011}, {dtype, 1, 9000}});
  }
  CheckOnGpu(problems);
}

TEST_F(GpuSort, EveryDTypeIsSelected) {
  std::vector<Selection> selections = SomeSelections();
  for (DType dtype : ir::kAllDTypes)
    selections.insert(selections.end(),
                      {{{dtype, 300, 700}, 40}, {{dtype, 300, 700}, 64}});
  selections.insert(selections.end(), {{{f32, 1, 3000017}, 2048},
                                       {{f32, 200, 20000}, 1000},
                                       {{f32, 5, 100}, 10}});
  runtime::Device& device = runtime::FindDevice("cuda");
  CheckSelections(OnDevice(device, device.target()), selections);
}

TEST_F(GpuSort, LengthsAtEachThresholdSort) {
  std::vector<Problem> problems;
  for (int64_t length : {1, 2, 5, 6, 25, 26, 34, 35, 2177, 4352, 4353}) {
    problems.push_back({f32, 30000 / length, length});
  }
  CheckOnGpu(problems);
}

TEST_F(GpuSort, OtherAxesAndManyTilesSort) {
  CheckOnGpu({{f32, 3, 100, 70},
              {f32, 1, 9000, 3},
              {f32, 1, 3000017, 1, kValues},
              {f64, 1, 100003, 1, kPositions},
              {f16, 1, 100003, 1, kPositions}});
}

}  // namespace
}  // namespace tarry
