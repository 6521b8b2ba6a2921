// FFTs on cuFFT, which is loaded at first use.

#ifndef TARRY_RUNTIME_CUDA_CUFFT_H_
#define TARRY_RUNTIME_CUDA_CUFFT_H_

#include <cuda.h>

#include <memory>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"
#include "runtime/os/library_report.h"

namespace tarry::runtime::cuda {

const LibraryReport& CufftReport();

// For a call as FitTransformsToCufft leaves it. The routine owns a plan, and
// the device's cache of routines bounds how many there are. Throws DeviceError
// if planning would end a capture of `current`.
std::unique_ptr<const Routine> PrepareFourier(CUcontext context,
                                              const codegen::LibraryCall& call,
                                              absl::Span<const int> alignments,
                                              Stream& current);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_CUFFT_H_
