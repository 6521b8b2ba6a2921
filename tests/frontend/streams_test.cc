// Streams, events, host copies, the memory controls and ta::bench.

#include <gtest/gtest.h>

#include <numeric>
#include <sstream>

#include "tarry/tarry.h"
#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

class Streams : public OnEachDevice {};
TARRY_TEST_ON_EACH_DEVICE(Streams);

// Long enough on a GPU for the host to run ahead. Each element is `steps`.
Array Slowly(int steps) {
  Array x = zeros({default_device().name() == "cpu" ? 1 << 10 : 1 << 26});
  for (int i = 0; i < steps; ++i) eval(x += 1);
  return x;
}

TEST_P(Streams, EventsOrderAndTimeWork) {
  const Stream first;
  const Stream second;
  EXPECT_NE(first, second);
  const Event start = first.record();
  const Scope scope{first};
  EXPECT_EQ(Stream::current(), first);
  const Array x = Slowly(50);
  const Event middle = first.record();
  second.wait(middle);
  const Event end = second.record();
  end.synchronize();
  EXPECT_TRUE(middle.done());
  EXPECT_GT(middle.seconds_since(start), 0);
  EXPECT_GE(end.seconds_since(middle), 0);
  EXPECT_TRUE(Holds(min(x), {50}));
}

TEST_P(Streams, WorkOnABorrowedStreamIsOrderedAndItsArraysOutliveIt) {
  const Stream owner;
  if (GetParam() == "cpu") {
    EXPECT_ERROR(DeviceError, Stream::borrow(nullptr), "cpu");
    return;
  }
  for (void* handle : {owner.native_handle(), static_cast<void*>(nullptr)}) {
    Array y;
    {
      const Array x = Slowly(20);
      const Scope scope{Stream::borrow(handle)};
      EXPECT_EQ(Stream::current().native_handle(), handle);
      eval(y = x + Slowly(30));
    }
    Slowly(1);
    EXPECT_TRUE(Holds(stack({min(y), max(y)}), {50, 50}));
  }
}

TEST_P(Streams, HostMemoryIsFreeAsSoonAsAnUploadReturns) {
  for (const size_t count : {1, 16384, 16385, 1 << 20, (5 << 20) + 1}) {
    const Array busy = Slowly(20);
    std::vector<int32_t> values(count);
    std::vector<Array> uploads;
    for (int i = 0; i < 5; ++i) {
      std::iota(values.begin(), values.end(), i);
      uploads.push_back(asarray(values));
    }
    for (int i = 0; i < 5; ++i) {
      std::iota(values.begin(), values.end(), i);
      EXPECT_TRUE(uploads[i].to_vector<int32_t>() == values) << count;
    }
  }
}

TEST_P(Streams, AnUploadIsSeenByAnotherStream) {
  const Array busy = Slowly(50);
  const Array x = asarray(std::vector<float>(1 << 16, 3));
  const Scope scope{Stream()};
  EXPECT_TRUE(Holds(min(x), {3}));
}

class Memory : public OnEachDevice {};
TARRY_TEST_ON_EACH_DEVICE(Memory);

TEST_P(Memory, ALimitHoldsAndSpareMemoryIsGivenBackFirst) {
  constexpr int64_t kMiB = 1 << 20;
  const auto bytes = [](int64_t count) {
    return asarray(std::vector<uint8_t>(count, 1));
  };
  trim_memory();
  const MemoryStats before = memory_stats();
  EXPECT_EQ(before.reserved, before.in_use);
  set_memory_limit(before.reserved + 10 * kMiB);
  bytes(6 * kMiB);
  const Array kept = bytes(8 * kMiB);
  EXPECT_ERROR(OutOfMemoryError, bytes(4 * kMiB), "cannot allocate 4.0 MiB");
  EXPECT_EQ(bytes(kMiB).size(), kMiB);
  EXPECT_LE(memory_stats().reserved, memory_stats().limit);
  set_memory_limit(INT64_MAX);
  EXPECT_EQ(memory_stats().limit, before.limit);
  EXPECT_TRUE(Holds(kept(-1), {1}));
  EXPECT_ERROR(ValueError, set_memory_limit(-1), "negative");
}

class Bench : public OnEachDevice {};
TARRY_TEST_ON_EACH_DEVICE(Bench);

TEST_P(Bench, TimesWhatTheFunctionReturns) {
  const Array x = asarray(std::vector<float>(1 << 20, 1));
  const auto chain = compile([](const Array& y) { return (y * y + y) * y; });
  const Benchmark result = bench([&] { return chain(x); });
  EXPECT_EQ(result.kernels, 1);
  EXPECT_EQ(result.minimum_bytes, 8 << 20);
  EXPECT_GT(result.seconds, 0);
  EXPECT_GT(result.unfused_seconds.value_or(0), 0);
  std::ostringstream text;
  text << result;
  EXPECT_NE(text.str().find("1 kernel,"), std::string::npos);
  EXPECT_ERROR(ValueError, bench([&] { return x; }), "pending");
  EXPECT_ERROR(ValueError, bench([&] { return x * item<float>(x(0)); }),
               "evaluates");
}

}  // namespace
}  // namespace tarry::test
