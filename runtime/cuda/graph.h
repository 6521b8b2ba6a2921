// Recordings as CUDA graphs.

#ifndef TARRY_RUNTIME_CUDA_GRAPH_H_
#define TARRY_RUNTIME_CUDA_GRAPH_H_

#include <cuda.h>

#include <memory>
#include <mutex>

#include "runtime/backend.h"

namespace tarry::runtime::cuda {

class CudaStream;

// Held during a capture. CUDA refuses to synchronise a context meanwhile.
std::mutex& CaptureMutex();

// Backend::Record. It captures `stream`, which must serve nothing else.
std::unique_ptr<Recording> CaptureSteps(
    CUcontext context, CudaStream& stream, absl::Span<const Predecessors> order,
    absl::FunctionRef<void(size_t)> enqueue);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_GRAPH_H_
