// Tarry inside a CUDA program, as the mock driver sees it.

#include <dlpack/dlpack.h>
#include <gmock/gmock.h>

#include <optional>

#include "runtime/device/backend.h"
#include "runtime/devices.h"
#include "tests/frontend/fixture.h"
#include "tests/runtime/mock_cuda.h"
#include "tests/runtime/support.h"

namespace tarry::test {
namespace {

using runtime::InForkedChild;
using runtime::Mock;
using runtime::MockHostGraph;
using testing::Contains;

CUstream HostStream() { return reinterpret_cast<CUstream>(0x1000); }

Buffer HostBuffer(const Shape& shape) {
  constexpr size_t kBytes = 4 << 20;
  void* data = std::aligned_alloc(256, kBytes);
  Mock().memory[reinterpret_cast<CUdeviceptr>(data)] = kBytes;
  return {data, shape, f32, "cuda"};
}

// Kernels, a temporary, counters, an upload, an index check and a product.
void Step(const Buffer& in, const Buffer& out,
          std::function<void()> release = nullptr) {
  const Scope scope{Stream::borrow(HostStream())};
  const Array x = borrow(in, std::move(release));
  const Array rows = asarray(std::vector<int>{1, 0});
  eval_into(matmul(x(rows) / sum(x), matrix_transpose(x(rows))), out);
}

MOCK_TEST(WorkGoesFromTheHostsBufferToItsBufferWithNoWait) {
  Mock().words_to_record = 3;
  const Buffer in = HostBuffer({1000});
  const Buffer out = HostBuffer({1000});
  const Scope scope{Stream::borrow(HostStream())};
  const int allocations = Mock().allocations;
  eval_into(exp(borrow(in)), out);
  ASSERT_EQ(Mock().launches.size(), 1);
  EXPECT_EQ(Mock().launches[0].stream, HostStream());
  EXPECT_THAT(Mock().launches[0].words,
              Contains(reinterpret_cast<uint64_t>(in.data)));
  EXPECT_THAT(Mock().launches[0].words,
              Contains(reinterpret_cast<uint64_t>(out.data)));
  EXPECT_EQ(Mock().allocations, allocations);
  EXPECT_EQ(Mock().synchronisations, 0);
  EXPECT_TRUE(Mock().context_stack.empty());
  EXPECT_EQ(Mock().capture_mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
  float on_host = 0;
  EXPECT_ERROR(DeviceError, borrow({&on_host, {1}, f32}), "is not on cuda:0");
  EXPECT_ERROR(ValueError, borrow(HostBuffer({int64_t{1} << 48})),
               "past the end");
}

MOCK_TEST(ReleaseWaitsForTheDeviceAndTheHostDoesNot) {
  Mock().event_result = CUDA_ERROR_NOT_READY;
  int releases = 0;
  const Buffer in = HostBuffer({1000});
  for (int i = 0; i < 5; ++i) eval(borrow(in, [&] { ++releases; }) + 1);
  EXPECT_EQ(releases, 0);
  Mock().event_result = CUDA_SUCCESS;
  for (int i = 0; i < 2; ++i) eval(borrow(in) + 1);
  EXPECT_EQ(releases, 5);
  EXPECT_EQ(Mock().synchronisations, 0);
}

MOCK_TEST(AFirstCallMayBeCapturedAndTheGraphKeepsWhatItUses) {
  const Buffer in = HostBuffer({1000, 1000});
  const Buffer out = HostBuffer({2, 2});
  bool released = false;
  {
    MockHostGraph graph(HostStream());
    Step(in, out, [&] { released = true; });
    Step(in, out);
    graph.EndCapture();
    EXPECT_TRUE(Mock().launches.empty());
    trim_memory();
    default_device().synchronize();
    EXPECT_FALSE(released);
    EXPECT_GT(memory_stats().in_use, 0);
    graph.Launch();
    EXPECT_GE(Mock().launches.size(), 4);
    for (const auto& launch : Mock().launches)
      EXPECT_FALSE(launch.programmatic);
  }
  default_device().synchronize();
  EXPECT_TRUE(released);
  EXPECT_EQ(memory_stats().in_use, 0);
}

MOCK_TEST(ATransformWhosePlanningWouldEndACaptureIsRefused) {
  const Scope scope{Stream::borrow(HostStream())};
  const Array x = borrow(HostBuffer({4, 262}));
  MockHostGraph graph(HostStream());
  EXPECT_ERROR(DeviceError, eval(fft::rfft(x)), "a length of 262");
  EXPECT_ERROR(DeviceError, eval(fft::fft2(matrix_transpose(x))),
               "a length of 262");
  eval(x + 1);
  graph.EndCapture();
  graph.Launch();
  EXPECT_EQ(Mock().launches.size(), 1);
}

MOCK_TEST(AKernelThatIsDroppedInsideACaptureIsUnloadedAfterIt) {
  const Scope scope{Stream::borrow(HostStream())};
  const Array x = borrow(HostBuffer({1000}));
  eval(x + 1);
  auto kernel =
      runtime::FindDevice("cuda").backend().Load("old", ".version 7.8");
  MockHostGraph graph(HostStream());
  kernel.reset();
  eval(x + 1);
  graph.EndCapture();
  EXPECT_EQ(Mock().context_synchronisations, 0);
  const int modules = Mock().modules;
  default_device().synchronize();
  EXPECT_EQ(Mock().modules, modules - 1);
}

MOCK_TEST(WhatAnOldGraphKeptIsNotReleasedInsideTheNextCapture) {
  const Buffer in = HostBuffer({1000, 1000});
  const Buffer out = HostBuffer({2, 2});
  const Stream kept = Stream::borrow(HostStream());
  bool released = false;
  {
    MockHostGraph old(HostStream());
    const Array x = borrow(in, [&] { released = true; });
    const Scope scope(kept);
    eval(x + 1);
    old.EndCapture();
  }
  MockHostGraph graph(HostStream());
  for (int i = 0; i < 3; ++i) Step(in, out);
  EXPECT_FALSE(released);
  graph.EndCapture();
  default_device().synchronize();
  default_device().synchronize();
  EXPECT_TRUE(released);
}

MOCK_TEST(ACaptureMayFollowOrdinaryUseWithTheStreamKeptOrNot) {
  const Buffer in = HostBuffer({1000, 1000});
  const Buffer out = HostBuffer({2, 2});
  const auto frees = [] { runtime::InMockContextAndSafe(); };
  for (const bool keep : {false, true}) {
    std::optional<Stream> kept;
    if (keep) kept = Stream::borrow(HostStream());
    for (int i = 0; i < 5; ++i) Step(in, out, frees);
    const size_t launches = Mock().launches.size();
    MockHostGraph graph(HostStream());
    Step(in, out, frees);
    trim_memory();
    graph.EndCapture();
    EXPECT_EQ(Mock().launches.size(), launches);
    Step(in, out);
  }
  EXPECT_EQ(Mock().context_synchronisations, 0);
  EXPECT_EQ(Mock().joined_captures, 0);
}

MOCK_TEST(
    AStreamDroppedInsideACaptureThatMayHaveFailedIsLetGoAndItsWorkFollowed) {
  for (const bool failed : {false, true}) {
    std::optional<Scope> scope(std::in_place, Stream::borrow(HostStream()));
    const Array x = arange(9.0);
    eval(x);
    MockHostGraph graph(HostStream());
    Mock().capture_failed = failed;
    Mock().waits.clear();
    scope.reset();
    ASSERT_EQ(Mock().waits.size(), 1);
    EXPECT_EQ(Mock().waits[0].second, HostStream());
    wait(x);  // The mock fails a wait for the captured stream.
    graph.EndCapture();
  }
  EXPECT_EQ(Mock().joined_captures, 0);
}

MOCK_TEST(WeightsThatAreStillBeingWrittenKeepTheirValuesThroughACapture) {
  const Buffer buffer = HostBuffer({1000});
  const Scope scope{Stream::borrow(HostStream())};
  const Array weights = asarray(std::vector<float>(1000));
  const Array captured = cumsum(weights);
  const Array of_borrowed = cumsum(borrow(buffer));
  const Array passed = weights + 1;
  const auto layer = compile([&](const Array& x, const Array& w) {
    return x * w + captured + of_borrowed;
  });
  const auto twice = compile([](const Array& w) { return w * 2; });
  const Allocator never([](size_t, void*) -> void* { return nullptr; },
                        [](void*, size_t, void*) {});
  MockHostGraph graph(HostStream());
  Array doubled;
  {
    const Scope ignored{never};
    eval_into(layer(borrow(buffer), passed), buffer);
    doubled = twice(weights);
  }
  graph.EndCapture();
  wait(captured, of_borrowed, passed, doubled, layer(weights, weights));
  EXPECT_EQ(Mock().joined_captures, 0);
}

MOCK_TEST(AStreamThatFollowsACapturedEventIsPartOfTheCapture) {
  const Buffer buffer = HostBuffer({1000, 1000});
  const Stream main = Stream::borrow(HostStream());
  const Stream branch;
  MockHostGraph graph(HostStream());
  branch.wait(main.record());
  {
    const Scope scope{branch};
    const Array x = borrow(buffer);
    main.wait(eval_into(x / sum(x), buffer));
  }
  graph.EndCapture();
  EXPECT_TRUE(Mock().launches.empty());
  EXPECT_GT(memory_stats().in_use, 0);
}

MOCK_TEST(TheLegacyStreamIsLeftAloneDuringACapture) {
  const Buffer buffer = HostBuffer({1000});
  std::optional<Stream> legacy = Stream::borrow(nullptr);
  bool released = false;
  {
    const Scope scope{*legacy};
    eval(borrow(buffer, [&] { released = true; }) + 1);
  }
  MockHostGraph graph(HostStream());
  {
    const Scope scope{Stream::borrow(HostStream())};
    eval_into(borrow(buffer) + 1, buffer);
  }
  legacy.reset();
  graph.EndCapture();
  default_device().synchronize();
  EXPECT_TRUE(released);
}

MOCK_TEST(AnArrayOfBorrowedDataThatIsEvaluatedInACaptureExistsOnlyThere) {
  const Buffer buffer = HostBuffer({1000});
  const Scope scope{Stream::borrow(HostStream())};
  const Array weights = cumsum(arange(1000.0));
  const auto layer = compile([&](const Array& x) { return x * weights; });
  MockHostGraph graph(HostStream());
  const Array inside = layer(borrow(buffer));
  // The weights are the same in every launch, so they were computed at once.
  EXPECT_EQ(Mock().launches.size(), 1);
  const Event done = eval_into(inside + 1, buffer);
  EXPECT_ERROR(DeviceError, done.synchronize(), "captured");
  EXPECT_ERROR(DeviceError, inside.to_vector<float>(), "captured");
  graph.EndCapture();
  EXPECT_ERROR(DeviceError, inside.to_vector<float>(),
               "exists only inside that graph");
  EXPECT_ERROR(DeviceError, eval(inside * 2), "exists only inside that graph");
  wait(layer(borrow(buffer)), weights);
}

MOCK_TEST(ACustomCallIsLeftOutOfTarrysOwnGraphs) {
  int calls = 0;
  const auto step = compile([&](Array x) {
    for (int i = 0; i < 8; ++i) {
      x = cumsum(flip(x));
      if (i != 6) continue;
      x = custom_call({x}, x.shape(), f32, [&](const CustomCall& call) {
        ++calls;
        EXPECT_EQ(call.stream, HostStream());
        EXPECT_EQ(Mock().context_stack.size(), 1);
      });
    }
    return x;
  });
  const Scope scope{Stream::borrow(HostStream())};
  const Array x = borrow(HostBuffer({1000}));
  for (int i = 0; i < 10; ++i) step(x);
  EXPECT_EQ(calls, 10);
  EXPECT_GT(Mock().graph_launches, 0);
}

MOCK_TEST(AConsumersStreamFollowsTheWriteAndReuseFollowsTheConsumer) {
  void* const own = Stream::current().native_handle();
  for (const CUstream consumer : {CUstream(nullptr), HostStream()}) {
    DLManagedTensorVersioned* tensor = to_dlpack(arange(9.0), consumer);
    EXPECT_THAT(Mock().waits,
                Contains(std::pair(consumer, static_cast<CUstream>(own))));
    Mock().waits.clear();
    tensor->deleter(tensor);
    // Only the legacy stream is sure to be there still.
    EXPECT_EQ(
        std::ranges::count(Mock().waits,
                           std::pair(static_cast<CUstream>(own), consumer)),
        consumer == nullptr ? 1 : 0);
    EXPECT_EQ(memory_stats().in_use > 0, consumer != nullptr);
    EXPECT_EQ(Mock().context_synchronisations, 0);
  }
  for (int i = 0; i < 300; ++i) {
    DLManagedTensorVersioned* tensor = to_dlpack(arange(9.0), HostStream());
    tensor->deleter(tensor);
  }
  EXPECT_EQ(Mock().context_synchronisations, 1);
  trim_memory();
  EXPECT_EQ(memory_stats().reserved, 0);
}

}  // namespace
}  // namespace tarry::test
