#include "tests/emulator/emulator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "absl/strings/str_cat.h"

namespace tarry::emulator {
namespace {

using codegen::Argument;
using codegen::PlanBuffer;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kSize = 128;

// A kernel from `in`, which holds 0 to 127, to `out`, of the same size.
struct Kernel {
  std::string body;
  int blocks = 1;
  int threads = kSize;
  int cluster = 1;
  int alignment = 16;
};

template <typename T>
std::vector<T> Elements(const std::vector<std::byte>& bytes) {
  std::vector<T> elements(bytes.size() / sizeof(T));
  std::memcpy(elements.data(), bytes.data(), bytes.size());
  return elements;
}

std::vector<unsigned> Output(const Kernel& kernel, uint64_t seed = 0) {
  ir::Graph graph;
  graph.Add({.dtype = u32, .shape = {kSize}});
  graph.inputs[0].alignment = kernel.alignment;
  const codegen::Launch launch = {.arguments = {{Argument::kBuffer, 0},
                                                {Argument::kBuffer, 1},
                                                {Argument::kCounters}},
                                  .blocks = kernel.blocks,
                                  .threads = kernel.threads,
                                  .cluster = kernel.cluster};
  const codegen::Plan plan = {
      .buffers = {{PlanBuffer::kInput, 4 * kSize},
                  {PlanBuffer::kResult, 4 * kSize}},
      .results = {1},
      .sources = {{"kernel", absl::StrCat(R"(
        struct Words { unsigned *in, *out, *counters; };
        struct alignas(16) Four { unsigned at[4]; };
        extern "C" __global__ void __launch_bounds__(128)
        kernel(const __grid_constant__ Words w) {
          auto [in, out, counters] = w;
          const unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;)",
                                          kernel.body, "}")}},
      .steps = {{launch}}};
  std::vector<unsigned> in(kSize);
  std::iota(in.begin(), in.end(), 0);
  return Elements<unsigned>(Run(graph, plan, {in.data()}, {}, seed).outputs[0]);
}

// The first fault under any of a few orders.
std::string FaultOf(const Kernel& kernel) {
  try {
    for (int seed = 0; seed < 8; ++seed) Output(kernel, seed);
  } catch (const Fault& fault) {
    return fault.what();
  }
  return "no fault";
}

class EmulatorTest : public testing::Test {
  void SetUp() override {
    if (!WhyUnavailable().empty()) GTEST_SKIP() << WhyUnavailable();
  }
};

TEST_F(EmulatorTest, SumsAcrossWarpsAndAClusterInAnyOrder) {
  const Kernel sum = {.body = R"(
      TA_SHARED(unsigned, totals, 2);
      unsigned x = in[i];
      for (int d = 16; d > 0; d /= 2) x += __shfl_xor_sync(~0U, x, d);
      if (t % 32 == 0) totals[t / 32] = x;
      cluster_sync();
      x = 0;
      for (int j = 0; j < 4; ++j) x += cluster_peer(totals, j / 2)[j % 2];
      cluster_arrive();
      out[i] = x;
      cluster_wait();)",
                      .blocks = 2,
                      .threads = 64,
                      .cluster = 2};
  for (int seed = 0; seed < 4; ++seed) {
    EXPECT_THAT(Output(sum, seed), Each(127 * 128 / 2));
  }
}

TEST_F(EmulatorTest, ShufflesReadTheLanesThatCudaDefines) {
  const std::vector<unsigned> out = Output({R"(
      out[i] = 1000 * __shfl_up_sync(~0U, in[i], 2) + __shfl_sync(~0U, in[i], 5);
  )"});
  EXPECT_EQ(out[33], 33037);
  EXPECT_EQ(out[34], 32037);
  EXPECT_EQ(out[127], 125101);
}

TEST_F(EmulatorTest, AMissingBarrierChangesTheResult) {
  const auto reverse = [](const char* barrier) {
    return Output({absl::StrCat("TA_SHARED(unsigned, s, 128); s[t] = in[t];",
                                barrier, "out[t] = s[127 - t] + t;")});
  };
  EXPECT_THAT(reverse("__syncthreads();"), Each(127));
  EXPECT_THAT(reverse("__syncwarp();"), testing::Not(Each(127)));
}

TEST_F(EmulatorTest, ASleepingThreadLetsOthersRun) {
  EXPECT_THAT(Output({R"(
      while (*counters != t) __nanosleep(1);
      out[t] = atomicInc(counters, 127) - t;)"}),
              Each(0));
}

TEST_F(EmulatorTest, ReportsAccessesOutsideABuffer) {
  EXPECT_THAT(FaultOf({"out[i] = in[i + 1];"}), HasSubstr("AddressSanitizer"));
  EXPECT_THAT(FaultOf({"out[(int)i - 1] = 0;"}), HasSubstr("AddressSanitizer"));
  EXPECT_THAT(FaultOf({"TA_SHARED(unsigned, s, 127); *(s + t) = 0;"}),
              HasSubstr("AddressSanitizer"));
}

TEST_F(EmulatorTest, ReportsAMisalignedVector) {
  Kernel copy = {.body = "((Four*)out)[t] = ((Four*)in)[t];", .threads = 32};
  EXPECT_EQ(Output(copy)[127], 127);
  copy.alignment = 8;
  EXPECT_THAT(FaultOf(copy), HasSubstr("misaligned"));
}

TEST_F(EmulatorTest, ReportsBarriersThatCannotComplete) {
  EXPECT_THAT(FaultOf({"if (t > 5) __syncthreads();"}), HasSubstr("deadlock"));
  EXPECT_THAT(FaultOf({"while (*counters == 0) __nanosleep(1);"}),
              HasSubstr("deadlock"));
  EXPECT_THAT(FaultOf({"if (t % 2) __syncthreads(); else __syncthreads();"}),
              HasSubstr("divergent"));
}

TEST_F(EmulatorTest, ReportsTouchingABlockThatIsNotRunning) {
  const auto fault = [](const char* before, const char* after) {
    return FaultOf({.body = absl::StrCat(
                        "TA_SHARED(unsigned, s, 1);", before,
                        "out[i] = *cluster_peer(s, 1 - blockIdx.x);", after),
                    .blocks = 2,
                    .threads = 64,
                    .cluster = 2});
  };
  EXPECT_THAT(fault("cluster_sync();", ""), HasSubstr("use-after-free"));
  EXPECT_THAT(fault("", "cluster_sync();"), HasSubstr("use-after-poison"));
}

TEST_F(EmulatorTest, ReportsStateThatIsNotRestored) {
  EXPECT_THAT(FaultOf({"atomicAdd(counters + 9, 1);"}), HasSubstr("counter"));
  EXPECT_THAT(FaultOf({"in[i] = 0;"}), HasSubstr("overwritten"));
}

TEST_F(EmulatorTest, MultipliesTransposedMatrices) {
  ir::Graph graph;
  graph.Add({.dtype = f32, .shape = {2, 2}});
  const codegen::LibraryCall gemm = {
      {.op = ir::Op::kMatmul, .shape = {2, 2}},
      {{0, 0, {2, 2}, {2, 1}}, {0, 0, {2, 2}, {1, 2}}, {1, 0, {2, 2}, {2, 1}}}};
  const codegen::Plan plan = {
      .buffers = {{PlanBuffer::kInput, 16}, {PlanBuffer::kResult, 16}},
      .results = {1},
      .steps = {{gemm}}};
  const float a[] = {1, 2, 3, 4};
  EXPECT_THAT(
      Elements<float>(emulator::Run(graph, plan, {a}, {}, 0).outputs[0]),
      ElementsAre(5, 11, 11, 25));
}

}  // namespace
}  // namespace tarry::emulator
