#include "runtime/cuda/stream.h"

#include <bit>
#include <limits>

#include "absl/strings/str_cat.h"
#include "ir/check.h"
#include "runtime/cuda/driver.h"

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
    driver.cuCtxSynchronize();  // A launch may still be queued.
    driver.cuModuleUnload(module_);
  });
}

Event::Event(CUcontext context, CUevent_flags flags) : context_(context) {
  Check(ContextScope(context_)->cuEventCreate(&event_, flags),
        "creating an event");
}

Event::~Event() {
  ReleaseIn(context_,
            [this](const Driver& driver) { driver.cuEventDestroy(event_); });
}

void Event::Record(CUstream stream) const {
  Check(ContextScope(context_)->cuEventRecord(event_, stream),
        "recording an event");
}

CudaStream::CudaStream(Device& device, CUcontext context)
    : Stream(device, Timing::kQueued),
      context_(context),
      marker_(context, CU_EVENT_DISABLE_TIMING) {
  constexpr int64_t kCounterBytes = codegen::kCounterCount * sizeof(uint32_t);
  const ContextScope driver(context_);
  CUdeviceptr counters = 0;
  Check(driver->cuMemAlloc(&counters, kCounterBytes), "creating a stream");
  counters_ = std::bit_cast<void*>(counters);
  Check(driver->cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING),
        "creating a stream");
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
  const ContextScope driver(context_);
  Check(driver->cuMemcpyHtoDAsync(Address(to), from, bytes, stream_),
        "copying to the device");
  Synchronize();
}

void CudaStream::CopyToHost(void* to, const void* from, int64_t bytes) {
  const ContextScope driver(context_);
  Check(driver->cuMemcpyDtoHAsync(to, Address(from), bytes, stream_),
        "copying to the host");
  Synchronize();
}

void CudaStream::WaitFor(Stream& other) {
  const ContextScope driver(context_);
  const Event event(context_, CU_EVENT_DISABLE_TIMING);
  event.Record(static_cast<CudaStream&>(other).stream_);
  Check(driver->cuStreamWaitEvent(stream_, event.get(), CU_EVENT_WAIT_DEFAULT),
        "ordering two streams");
}

double CudaStream::Time(absl::FunctionRef<void()> enqueue) {
  const Event start(context_, CU_EVENT_DEFAULT);
  const Event end(context_, CU_EVENT_DEFAULT);
  start.Record(stream_);
  enqueue();
  end.Record(stream_);
  Synchronize();
  float milliseconds = 0;
  Check(ContextScope(context_)->cuEventElapsedTime(&milliseconds, start.get(),
                                                   end.get()),
        "reading a timer");
  return milliseconds * 1e-3;
}

void CudaStream::Drain() {
  Check(ContextScope(context_)->cuStreamSynchronize(stream_),
        "waiting for the GPU");
}

bool CudaStream::MarkerReached() {
  const CUresult result = ContextScope(context_)->cuEventQuery(marker_.get());
  if (result == CUDA_ERROR_NOT_READY) return false;
  Check(result, "asking for the GPU's progress");
  return true;
}

}  // namespace tarry::runtime::cuda
