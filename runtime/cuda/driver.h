// The CUDA driver API, loaded at first use.

#ifndef TARRY_RUNTIME_CUDA_DRIVER_H_
#define TARRY_RUNTIME_CUDA_DRIVER_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/os/library_report.h"
#include "runtime/os/shared_library.h"

namespace tarry::runtime::cuda {

// Each function with the version of the signature that Tarry calls. The driver
// has several under one name, so none is looked up without it.
#define TARRY_CUDA_FUNCTIONS(X)                \
  X(cuCtxGetCurrent, 4000)                     \
  X(cuCtxPopCurrent, 4000)                     \
  X(cuCtxPushCurrent, 4000)                    \
  X(cuCtxSynchronize, 2000)                    \
  X(cuDeviceGet, 2000)                         \
  X(cuDeviceGetAttribute, 2000)                \
  X(cuDeviceGetCount, 2000)                    \
  X(cuDeviceGetName, 2000)                     \
  X(cuDevicePrimaryCtxRetain, 7000)            \
  X(cuDeviceTotalMem, 3020)                    \
  X(cuEventCreate, 2000)                       \
  X(cuEventDestroy, 4000)                      \
  X(cuEventElapsedTime, 2000)                  \
  X(cuEventQuery, 2000)                        \
  X(cuEventRecord, 2000)                       \
  X(cuEventSynchronize, 2000)                  \
  X(cuFuncSetAttribute, 9000)                  \
  X(cuGetErrorName, 6000)                      \
  X(cuGetErrorString, 6000)                    \
  X(cuInit, 2000)                              \
  X(cuLaunchKernelEx, 11060)                   \
  X(cuMemAlloc, 3020)                          \
  X(cuMemFree, 3020)                           \
  X(cuMemHostAlloc, 2020)                      \
  X(cuMemcpyDtoDAsync, 3020)                   \
  X(cuMemcpyDtoHAsync, 3020)                   \
  X(cuMemcpyHtoDAsync, 3020)                   \
  X(cuMemsetD8Async, 3020)                     \
  X(cuModuleGetFunction, 2000)                 \
  X(cuModuleLoadData, 2000)                    \
  X(cuModuleUnload, 2000)                      \
  X(cuOccupancyMaxPotentialClusterSize, 11070) \
  X(cuPointerGetAttributes, 7000)              \
  X(cuStreamCreate, 2000)                      \
  X(cuStreamGetCtx, 9020)                      \
  X(cuStreamIsCapturing, 10000)                \
  X(cuStreamSynchronize, 2000)                 \
  X(cuStreamWaitEvent, 3020)                   \
  X(cuTensorMapEncodeTiled, 12000)             \
  X(cuThreadExchangeStreamCaptureMode, 10010)

// A driver for CUDA 12.3 has all of these, and programmatic edges. With an
// older one they are null.
inline constexpr int kOldestVersionForGraphs = 12030;
#define TARRY_CUDA_GRAPH_FUNCTIONS(X)      \
  X(cuGraphAddDependencies, 12030)         \
  X(cuGraphAddKernelNode, 12000)           \
  X(cuGraphAddMemsetNode, 10000)           \
  X(cuGraphCreate, 10000)                  \
  X(cuGraphDestroy, 10000)                 \
  X(cuGraphExecDestroy, 10000)             \
  X(cuGraphExecKernelNodeSetParams, 12000) \
  X(cuGraphInstantiateWithFlags, 11040)    \
  X(cuGraphKernelNodeSetAttribute, 11000)  \
  X(cuGraphLaunch, 10000)                  \
  X(cuGraphNodeGetType, 10000)             \
  X(cuGraphRetainUserObject, 11030)        \
  X(cuStreamBeginCaptureToGraph, 12030)    \
  X(cuStreamEndCapture, 10000)             \
  X(cuStreamGetCaptureInfo, 12030)         \
  X(cuUserObjectCreate, 11030)

// These are null too, unless the driver's graphs can have loops.
inline constexpr int kOldestVersionForLoops = 12040;
#define TARRY_CUDA_LOOP_FUNCTIONS(X)       \
  X(cuGraphAddMemcpyNode, 10000)           \
  X(cuGraphAddNode, 12030)                 \
  X(cuGraphConditionalHandleCreate, 12030) \
  X(cuStreamUpdateCaptureDependencies, 12030)

// cuda.h's macros add a suffix to some of these names, here and in callers
// alike.
struct Driver {
#define TARRY_DECLARE(name, version) PFN_##name##_v##version name = nullptr;
  TARRY_CUDA_FUNCTIONS(TARRY_DECLARE)
  TARRY_CUDA_GRAPH_FUNCTIONS(TARRY_DECLARE)
  TARRY_CUDA_LOOP_FUNCTIONS(TARRY_DECLARE)
#undef TARRY_DECLARE
};

// Loads the library, but does not start CUDA.
const LibraryReport& DriverReport();

// The newest CUDA that the driver supports, as 1000 * major + 10 * minor, or 0
// with no driver. It does not start CUDA.
int DriverVersion();

// Starts CUDA. Throws DeviceError, with the cause, if that fails or if the
// process was forked since.
const Driver& GetDriver();

// Whether the driver works, and says that there is no GPU to use.
bool IsDriverEmpty();

// Where to look for a library of the CUDA toolkit, in the major versions that
// the driver can run. `stem` is as in "libnvrtc", and `wheel` as in
// "cuda_nvrtc". The library's own major version is `lag` behind the toolkit's.
LibraryQuery ToolkitQuery(std::string_view stem, std::string_view wheel,
                          int lag = 0);

[[noreturn]] void ThrowDriverError(CUresult result, std::string_view doing);

// `doing` completes "CUDA failed while".
inline void Check(CUresult result, std::string_view doing) {
  if (result != CUDA_SUCCESS) ThrowDriverError(result, doing);
}

// Makes a context current, and then leaves the thread's as it found it.
class ContextScope {
 public:
  // While the host program captures a graph, CUDA forbids allocating and
  // waiting, even on other streams, unless the thread relaxes that rule.
  enum class Calls : uint8_t { kAny, kOnlyQueueing };

  explicit ContextScope(CUcontext context, Calls calls = Calls::kAny);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

  const Driver* operator->() const { return &driver_; }

 private:
  const Driver& driver_;
  bool pushed_ = false;
  bool relaxed_ = false;
  CUstreamCaptureMode outer_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// For destructors. Does nothing where the context cannot be entered, after a
// fork or at exit, since what it would release is gone already.
void ReleaseIn(CUcontext context,
               absl::FunctionRef<void(const Driver&)> release) noexcept;

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_DRIVER_H_
