// What the runtime asks of CUDA.

#include "tests/runtime/mock_cuda.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "runtime/device/backend.h"
#include "runtime/device/stream.h"
#include "runtime/devices.h"
#include "runtime/diagnostics.h"
#include "runtime/execute/run_graph.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/measure.h"
#include "tarry/error.h"
#include "tests/runtime/support.h"

namespace tarry::runtime {
namespace {

using codegen::Argument;
using testing::AllOf;
using testing::HasSubstr;
using Floats = std::vector<float>;

Device& Gpu() { return FindDevice("cuda"); }

void ExpectUnusable(const std::string& cause) {
  EXPECT_THAT(WhyCudaIsUnusable(), HasSubstr(cause));
  EXPECT_THAT(MessageOf<DeviceError>(Gpu), HasSubstr(cause));
  EXPECT_EQ(DefaultDevice().name(), "cpu");
  EXPECT_EQ(AvailableDevices().size(), 1);
}

// On a machine with a real driver, the search goes on to that one.
void ExpectDriverRefused(const std::string& cause) {
  const LibraryReport report = ReportLibraries()[0];
  if (report.found) {
    EXPECT_THAT(report.path, HasSubstr("libcuda.so"));
  } else {
    ExpectUnusable(cause);
  }
}

MOCK_TEST(AUsableGpuIsTheDefaultAndDescribesItself) {
  EXPECT_EQ(DefaultDevice().name(), "cuda:0");
  EXPECT_EQ(Gpu().description(),
            "Mock Card, sm_90, 114 multiprocessors, 1.0 GiB");
  EXPECT_EQ(Gpu().target().processors, 114);
  EXPECT_EQ(Gpu().target().cache_bytes, 40 << 20);
  EXPECT_THAT(MessageOf<DeviceError>([] { FindDevice("cuda:1"); }),
              HasSubstr("shows 1 GPU"));
}

MOCK_TEST(OneKernelMayAskForAnyAmountOfSharedMemory) {
  const codegen::Source source = {"empty",
                                  R"(extern "C" __global__ void empty() {})"};
  Backend& backend = Gpu().backend();
  const auto kernel = backend.Load(source.name, backend.Compile(source));
  const uint64_t word = 0;
  for (const int bytes : {256, 1200, 512, 1200, 100'000})
    CurrentStream(Gpu()).Launch(*kernel, {.dynamic_shared_bytes = bytes},
                                &word);
  EXPECT_EQ(Mock().launches.size(), 5);
}

MOCK_TEST(AskingForTheCpuNeverStartsCuda) {
  setenv("TARRY_DEVICE", "cpu", 1);
  EXPECT_EQ(DefaultDevice().name(), "cpu");
  ReportLibraries();
  EXPECT_EQ(Mock().inits, 0);
}

MOCK_TEST(AMissingSymbolIsNamed) {
  Mock().missing_symbol = "cuLaunchKernelEx";
  ExpectDriverRefused("lacks cuLaunchKernelEx");
}

MOCK_TEST(AnOldDriverIsNamed) {
  Mock().version = 11080;
  ExpectDriverRefused("supports CUDA 11.8");
}

MOCK_TEST(AnOldCardIsNamedWithTheMinimum) {
  Mock().arch = 35;
  ExpectUnusable("Mock Card is sm_35, but Tarry needs sm_70");
}

MOCK_TEST(ADriverWithNoDeviceSaysWhatToCheck) {
  Mock().init_result = CUDA_ERROR_NO_DEVICE;
  ExpectUnusable("CUDA_VISIBLE_DEVICES");
}

MOCK_TEST(TheCallersContextIsLeftAsItWas) {
  char other = 0;
  const std::vector<CUcontext> stack = {reinterpret_cast<CUcontext>(&other)};
  Mock().context_stack = stack;
  Download(Plus(Upload({1, 2}, Gpu()), 1));
  EXPECT_EQ(Mock().context_stack, stack);
}

MOCK_TEST(ALaunchGetsItsShapeAttributesAndArguments) {
  ir::Graph graph;
  const ir::NodeId x = graph.Add({.shape = {2}});
  graph.Add({.op = ir::Op::kScalar, .dtype = f16});
  graph.outputs = {x};
  const codegen::Launch launch = {.arguments = {{Argument::kBuffer, 0, 4},
                                                {Argument::kScalar, 0},
                                                {Argument::kImmediate, 0, -7},
                                                {Argument::kCounters, 0, 0},
                                                {Argument::kCounters, 0, 8},
                                                {Argument::kIndexError}},
                                  .blocks = 32,
                                  .threads = 128,
                                  .cluster = 16,
                                  .programmatic = true};
  const codegen::Plan plan = {
      .buffers = {{.bytes = 8}},
      .results = {0},
      .sources = {{"k", "extern \"C\" __global__ void k() {}"}},
      .steps = {{launch}},
      .checks_indices = true};
  const Floats values = {1, 2};
  Mock().words_to_record = 6;
  RunPlan(Gpu(), graph, plan, {values.data()},
          {ir::Literal::FromDouble(1, f16)});

  const MockLaunch& seen = Mock().launches.at(0);
  EXPECT_EQ(seen.name, "k");
  EXPECT_EQ(seen.blocks, 32);
  EXPECT_EQ(seen.threads, 128);
  EXPECT_EQ(seen.cluster, 16);
  EXPECT_TRUE(seen.programmatic);
  EXPECT_EQ(*reinterpret_cast<float*>(seen.words[0]), 2);
  EXPECT_EQ(seen.words[1], 0x3f800000);
  EXPECT_EQ(seen.words[2], static_cast<uint64_t>(-7));
  EXPECT_EQ(reinterpret_cast<uint32_t*>(seen.words[3])[4095], 0);
  EXPECT_EQ(seen.words[4], seen.words[3] + 8);
  EXPECT_EQ(*reinterpret_cast<uint32_t*>(seen.words[5]), 0);
}

MOCK_TEST(ASteadyLoopNeitherAllocatesNorWaits) {
  const NodeRef x = Filled(1000, 1, Gpu());
  Store(Plus(x, 1));
  const MockCuda before = Mock();
  for (int i = 0; i < 100; ++i) Store(Plus(x, i));
  EXPECT_EQ(Mock().launches.size(), 101);
  EXPECT_EQ(Mock().allocations, before.allocations);
  EXPECT_EQ(Mock().synchronisations, before.synchronisations);
}

MOCK_TEST(ALoopOfGathersThatNeverWaitsReusesItsErrorFlags) {
  const NodeRef indices =
      MakeNode({.op = ir::Op::kCast, .dtype = i64, .shape = {2}},
               {Upload({0, 1}, Gpu()).get()}, Gpu());
  NodeRef x = Upload({1, 2}, Gpu());
  const MockCuda before = Mock();
  for (int i = 0; i < 5000; ++i) {
    x = MakeNode({.op = ir::Op::kGather, .shape = {2}},
                 {x.get(), indices.get()}, Gpu());
    Store(x);
  }
  EXPECT_EQ(Mock().synchronisations, before.synchronisations);
  EXPECT_EQ(Mock().host_allocations, before.host_allocations + 1);
}

MOCK_TEST(SpareMemoryIsGivenBackBeforeRunningOut) {
  Mock().memory_bytes = 10 << 20;
  Filled(1 << 20, 1, Gpu());
  const NodeRef kept = Filled(2 << 20, 5, Gpu());
  EXPECT_THAT(
      MessageOf<OutOfMemoryError>([&] { Store(Plus(kept, 1)); }),
      AllOf(HasSubstr("cuda:0"), HasSubstr("8.0 MiB"), HasSubstr("10.0 MiB")));
  EXPECT_TRUE(Mock().launches.empty());
  EXPECT_EQ(Download(kept), Floats(2 << 20, 5));
}

MOCK_TEST(ExactAllocationNeitherRoundsNorReuses) {
  setenv("TARRY_EXACT_ALLOCATION", "1", 1);
  const auto holds_12_bytes = testing::Contains(testing::Pair(testing::_, 12));
  NodeRef x = Upload({1, 2, 3}, Gpu());
  EXPECT_THAT(Mock().memory, holds_12_bytes);
  x = {};
  EXPECT_THAT(Mock().memory, testing::Not(holds_12_bytes));
}

MOCK_TEST(AnotherStreamsReadFollowsTheWriteAndPrecedesReuse) {
  NodeRef x = Plus(Filled(1000, 1, Gpu()), 1);
  Store(x);
  {
    const StreamScope scope(NewStream(Gpu()));
    Store(Plus(x, 1));
    Store(Plus(x, 2));
  }
  const CUstream writer = Mock().launches.at(0).stream;
  const CUstream reader = Mock().launches.at(1).stream;
  EXPECT_NE(writer, reader);
  EXPECT_THAT(Mock().waits, testing::ElementsAre(std::pair(reader, writer)));
  x = {};
  EXPECT_EQ(Mock().waits.at(1), std::pair(writer, reader));
}

MOCK_TEST(AStickyErrorAsksForARestart) {
  Mock().launch_result = CUDA_ERROR_ILLEGAL_ADDRESS;
  EXPECT_THAT(
      MessageOf<DeviceError>([] { Store(Plus(Upload({1}, Gpu()), 1)); }),
      AllOf(HasSubstr("it broke"), HasSubstr("restarted")));
}

MOCK_TEST(AFailedFirstLaunchCanBeTriedAgain) {
  const NodeRef y = Plus(Upload({1}, Gpu()), 1);
  Mock().launch_result = CUDA_ERROR_OUT_OF_MEMORY;
  EXPECT_THROW(Store(y), OutOfMemoryError);
  Mock().launch_result = CUDA_SUCCESS;
  Store(y);
  EXPECT_TRUE(IsStored(*y));
}

MOCK_TEST(AForkAfterFirstUseGetsAnErrorWithTheRemedy) {
  NodeRef x = Upload({1}, Gpu());
  InForkedChild([&] {
    EXPECT_THAT(MessageOf<DeviceError>([&] { Download(x); }),
                AllOf(HasSubstr("fork"), HasSubstr("spawn")));
    x = {};
  });
  EXPECT_EQ(Download(x), Floats{1});
}

MOCK_TEST(ProductsReachCublasInColumnOrderAndInBatchesThatFit) {
  for (int layout = 0; layout < 4; ++layout) {
    ExpectRightProduct(Gpu(), {1, 5, 7, 3}, layout % 2 == 1, layout / 2 == 1);
    ExpectRightProduct(Gpu(), {3, 4, 2, 6}, layout % 2 == 1, layout / 2 == 1);
  }
  ExpectRightProduct(Gpu(), {70000, 2, 1, 3}, false, false);
}

MOCK_TEST(TimesComeFromTheDevicesEventsInSeconds) {
  EXPECT_DOUBLE_EQ(TimeOnDevice(Gpu(), [] {}), 0.002);
}

}  // namespace
}  // namespace tarry::runtime
