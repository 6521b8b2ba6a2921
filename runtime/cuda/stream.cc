#include "runtime/cuda/stream.h"

#include <bit>
#include <limits>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "ir/check.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/graph.h"
#include "runtime/cuda/staging.h"
#include "runtime/device.h"
#include "tarry/error.h"

namespace tarry::runtime::cuda {
namespace {

constexpr int kLargestPortableCluster = 8;

CUdeviceptr Address(const void* pointer) {
  return std::bit_cast<CUdeviceptr>(pointer);
}

}  // namespace

CudaKernel::CudaKernel(CUcontext context, const std::string& name,
                       std::string_view cubin)
    : context_(context), launching_(absl::StrCat("launching kernel ", name)) {
  const ContextScope driver(context_);
  const std::string loading = absl::StrCat("loading kernel ", name);
  Check(driver->cuModuleLoadData(&module_, cubin.data()), loading);
  const CUresult result =
      driver->cuModuleGetFunction(&function_, module_, name.c_str());
  if (result != CUDA_SUCCESS) driver->cuModuleUnload(module_);
  Check(result, loading);
}

CudaKernel::~CudaKernel() {
  ReleaseIn(context_, [this](const Driver& driver) {
    const std::lock_guard lock(CaptureMutex());
    driver.cuCtxSynchronize();  // A launch may still be queued.
    driver.cuModuleUnload(module_);
  });
}

CudaStream::CudaStream(Device& device, CUcontext context, Staging& staging)
    : Stream(device, Timing::kQueued),
      context_(context),
      staging_(staging),
      marker_(device, context),
      moved_(device, context) {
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
  const ContextScope driver(context_);
  if (launch.cluster > kLargestPortableCluster &&
      !kernel.allows_large_clusters_) {
    Check(driver->cuFuncSetAttribute(
              kernel.function_,
              CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
          kernel.launching_);
    kernel.allows_large_clusters_ = true;
  }

  CUlaunchAttribute attributes[2] = {};
  unsigned count = 0;
  if (launch.cluster > 1) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[count++].value.clusterDim = {
        static_cast<unsigned>(launch.cluster), 1, 1};
  }
  if (launch.programmatic && may_start_early_) {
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
      .sharedMemBytes = 0,
      .hStream = stream_,
      .attrs = count == 0 ? nullptr : attributes,
      .numAttrs = count};
  void* parameters[] = {const_cast<uint64_t*>(words)};
  Check(
      driver->cuLaunchKernelEx(&config, kernel.function_, parameters, nullptr),
      kernel.launching_);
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
  const Ticket ticket = TakeTicket();
  const std::shared_lock lock(moving_);
  staging_.Download(device(), stream_, to, Address(from), bytes);
  AdvanceTo(ticket);
}

void CudaStream::WaitFor(Stream& other) {
  const ContextScope driver(context_);
  const CudaEvent event(device(), context_);
  {
    auto& earlier = static_cast<CudaStream&>(other);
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
  MoveTo(stream);
}

void CudaStream::MoveTo(CUstream stream) {
  const ContextScope driver(context_);
  const std::lock_guard lock(moving_);
  moved_.Record(stream_);
  moved_.Hold(stream);
  stream_ = stream;
}

void CudaStream::Drain() {
  const ContextScope driver(context_);
  const std::shared_lock lock(moving_);
  Check(driver->cuStreamSynchronize(stream_), "waiting for the GPU");
}

void CudaStream::SetMarker() {
  const std::shared_lock lock(moving_);
  marker_.Record(stream_);
}

}  // namespace tarry::runtime::cuda
