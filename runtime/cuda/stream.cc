#include "runtime/cuda/stream.h"

#include <bit>
#include <limits>
#include <mutex>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "ir/check.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/kernel.h"
#include "runtime/cuda/staging.h"
#include "runtime/device/device.h"
#include "runtime/device/device_resources.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

CUdeviceptr Address(const void* pointer) {
  return std::bit_cast<CUdeviceptr>(pointer);
}

}  // namespace

CudaStream::CudaStream(Device& device, CUcontext context, Staging& staging)
    : Stream(device, Timing::kQueued),
      context_(context),
      staging_(staging),
      marker_(device, context),
      moved_(device, context),
      end_of_work_(device, context) {
  constexpr int64_t kCounterBytes = codegen::kCounterCount * sizeof(uint32_t);
  const ContextScope driver(context_);
  CUdeviceptr counters = 0;
  Check(driver->cuMemAlloc(&counters, kCounterBytes), "creating a stream");
  counters_ = std::bit_cast<void*>(counters);
  Check(driver->cuStreamCreate(&own_stream_, CU_STREAM_NON_BLOCKING),
        "creating a stream");
  stream_ = own_stream_;
  Clear(counters_, kCounterBytes);
}

void CudaStream::Launch(const Kernel& loaded, const codegen::Launch& launch,
                        const uint64_t* words) {
  TARRY_CHECK(launch.blocks <= std::numeric_limits<int32_t>::max());
  const auto& kernel = static_cast<const CudaKernel&>(loaded);
  const ContextScope driver(context_, ContextScope::Calls::kOnlyQueueing);
  kernel.Allow(launch);
  CUlaunchAttribute attributes[3] = {};
  unsigned count = 0;
  if (launch.cluster > 1) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[count++].value.clusterDim = {
        static_cast<unsigned>(launch.cluster), 1, 1};
  }
  if (launch.cooperative) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes[count++].value.cooperative = 1;
  }
  if (launch.programmatic) {
    attributes[count].id =
        CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[count++].value.programmaticStreamSerializationAllowed = 1;
  }
  const CUlaunchConfig config = {
      .gridDimX = static_cast<unsigned>(launch.blocks),
      .gridDimY = 1,
      .gridDimZ = 1,
      .blockDimX = static_cast<unsigned>(launch.threads),
      .blockDimY = 1,
      .blockDimZ = 1,
      .sharedMemBytes = static_cast<unsigned>(launch.dynamic_shared_bytes),
      .hStream = stream_,
      .attrs = count == 0 ? nullptr : attributes,
      .numAttrs = count};
  KernelArguments arguments(launch, words);
  Check(driver->cuLaunchKernelEx(&config, kernel.function(),
                                 arguments.pointers(), nullptr),
        kernel.launching());
}

void CudaStream::Clear(void* to, int64_t bytes) {
  Check(ContextScope(context_)->cuMemsetD8Async(Address(to), 0, bytes, stream_),
        "clearing memory");
}

void CudaStream::Copy(void* to, const void* from, int64_t bytes) {
  Check(ContextScope(context_)->cuMemcpyDtoDAsync(Address(to), Address(from),
                                                  bytes, stream_),
        "copying on the device");
}

void CudaStream::CopyFromHost(void* to, const void* from, int64_t bytes) {
  staging_.Upload(device(), stream_, Address(to), from, bytes);
}

void CudaStream::CopyToHost(void* to, const void* from, int64_t bytes) {
  CheckNotCaptured();
  const Ticket ticket = TakeTicket();
  const std::shared_lock lock(moving_);
  staging_.Download(device(), stream_, to, Address(from), bytes);
  AdvanceTo(ticket);
}

void CudaStream::WaitFor(Stream& other) {
  auto& earlier = static_cast<CudaStream&>(other);
  // An event cannot order a capture's work with any outside it.
  const uint64_t capture = CaptureId();
  if (const uint64_t theirs = earlier.CaptureId(); theirs != capture) {
    if (theirs == 0) return earlier.Synchronize();
    return capture == 0 ? WaitFor(earlier.end_of_work_)
                        : earlier.end_of_work_.Synchronize();
  }
  const CudaEvent event(device(), context_);
  {
    const std::shared_lock lock(earlier.moving_);
    event.Record(earlier.stream_);
  }
  WaitFor(event);
}

void CudaStream::WaitFor(const Event& event) {
  const std::shared_lock lock(moving_);
  static_cast<const CudaEvent&>(event).Hold(stream_);
}

std::unique_ptr<Event> CudaStream::RecordEvent() {
  auto event =
      std::make_unique<CudaEvent>(device(), context_, CU_EVENT_DEFAULT);
  event->Record(stream_);
  return event;
}

void* CudaStream::native_handle() {
  if (!exposed_.exchange(true)) MarkEndOfWork();
  const std::shared_lock lock(moving_);
  return stream_;
}

void CudaStream::Borrow(void* native_handle) {
  const auto stream = static_cast<CUstream>(native_handle);
  if (stream == CU_STREAM_PER_THREAD) {
    throw ValueError(
        "borrow: the per-thread default stream is another stream in each "
        "thread; create a stream, and borrow that");
  }
  const ContextScope driver(context_);
  CUcontext context = nullptr;
  Check(driver->cuStreamGetCtx(stream, &context), "borrowing a stream");
  if (context != context_) {
    throw DeviceError(absl::StrCat(
        "borrow: the stream does not belong to the primary context of ",
        device().name()));
  }
  exposed_ = true;
  MarkEndOfWork();
  if (CaptureOf(stream).id == 0) return MoveTo(stream);
  Synchronize();
  const std::lock_guard lock(moving_);
  stream_ = stream;
}

// The handle must be let go of even if this throws.
void CudaStream::EndBorrowing() {
  try {
    if (CaptureId() == 0) return MoveTo(own_stream_);
  } catch (const DeviceError&) {
    // The host's capture has failed, or the next call meets the error again.
  }
  const std::lock_guard lock(moving_);
  stream_ = own_stream_;
  end_of_work_.Hold(stream_);
}

void CudaStream::MarkEndOfWork() {
  const std::shared_lock lock(moving_);
  if (CaptureOf(stream_).id == 0) end_of_work_.Record(stream_);
}

void CudaStream::Call(absl::FunctionRef<void(void*)> code) {
  const ContextScope scope(context_, ContextScope::Calls::kOnlyQueueing);
  code(stream_);
}

CudaStream::Capture CudaStream::CaptureOf(CUstream stream) const {
  constexpr std::string_view kDoing = "asking whether a stream is captured";
  const ContextScope driver(context_, ContextScope::Calls::kOnlyQueueing);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = driver->cuStreamIsCapturing(stream, &status);
  // Any use of the legacy stream would end the capture of a blocking one.
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
    return {std::numeric_limits<uint64_t>::max()};
  Check(result, kDoing);
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) return {};
  if (DriverVersion() < kOldestVersionForGraphs) {
    throw DeviceError(
        "running inside a graph's capture needs a driver for CUDA 12.3 or "
        "later");
  }
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  Check(driver->cuStreamGetCaptureInfo(stream, &status, &id, &graph, nullptr,
                                       nullptr, nullptr),
        kDoing);
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    ThrowDriverError(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, kDoing);
  }
  return {id + 1, graph};
}

uint64_t CudaStream::CaptureId() {
  if (!exposed_.load(std::memory_order_relaxed)) return 0;
  const std::shared_lock lock(moving_);
  return CaptureOf(stream_).id;
}

void CudaStream::KeepForCapture(std::shared_ptr<const void> needed) {
  struct Kept {
    Releases& releases;
    std::shared_ptr<const void> needed;
  };
  // CUDA calls this on a thread of its own, where nothing may call CUDA.
  const CUhostFn drop = [](void* pointer) {
    auto* kept = static_cast<Kept*>(pointer);
    kept->releases.Soon([kept] { delete kept; });
  };
  constexpr std::string_view kDoing = "tying memory to a captured graph";
  const ContextScope driver(context_);
  auto kept = std::make_unique<Kept>(
      Kept{device().resources().releases, std::move(needed)});
  CUuserObject object = nullptr;
  Check(driver->cuUserObjectCreate(&object, kept.get(), drop, 1,
                                   CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        kDoing);
  std::ignore = kept.release();
  Check(driver->cuGraphRetainUserObject(CaptureOf(stream_).graph, object, 1,
                                        CU_GRAPH_USER_OBJECT_MOVE),
        kDoing);
}

void CudaStream::CheckNotCaptured() {
  if (CaptureId() != 0) {
    throw DeviceError(
        "cannot wait for a stream, or read its arrays from the host or from "
        "another stream, while it is being captured into a CUDA graph");
  }
}

void CudaStream::MoveTo(CUstream stream) {
  const ContextScope driver(context_);
  const std::lock_guard lock(moving_);
  moved_.Record(stream_);
  moved_.Hold(stream);
  stream_ = stream;
}

void CudaStream::Drain() {
  CheckNotCaptured();
  const ContextScope driver(context_);
  const std::shared_lock lock(moving_);
  Check(driver->cuStreamSynchronize(stream_), "waiting for the GPU");
}

void CudaStream::SetMarker() {
  const std::shared_lock lock(moving_);
  marker_.Record(stream_);
}

}  // namespace tarry::runtime::cuda
