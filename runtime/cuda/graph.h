// Recordings as CUDA graphs.

#ifndef TARRY_RUNTIME_CUDA_GRAPH_H_
#define TARRY_RUNTIME_CUDA_GRAPH_H_

#include <cuda.h>

#include <memory>
#include <mutex>

#include "runtime/device/backend.h"
#include "runtime/device/script.h"

namespace tarry::runtime::cuda {

class CudaKernel;
class CudaStream;

// Held during a capture. CUDA refuses to synchronise a context meanwhile.
std::mutex& CaptureMutex();

// Backend::Record. Kernels are added as nodes. Only a library's work must be
// captured, one call at a time, since another thread's cudaDeviceSynchronize
// fails for as long as any capture lasts.
std::unique_ptr<Recording> BuildGraph(CUcontext context,
                                      absl::Span<const LoadedStep> steps,
                                      const uint64_t* words,
                                      absl::Span<const Predecessors> order,
                                      CudaStream& scratch);

// Backend::RecordScript. `stepper` is StepperSource().
std::unique_ptr<Recording> BuildGraph(CUcontext context, const Script& script,
                                      const CudaKernel& stepper,
                                      CudaStream& stream, CudaStream& scratch);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_GRAPH_H_
