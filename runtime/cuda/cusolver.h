// Factorisations and solves on cuSOLVER and cuBLAS, which are loaded at first
// use.

#ifndef TARRY_RUNTIME_CUDA_CUSOLVER_H_
#define TARRY_RUNTIME_CUDA_CUSOLVER_H_

#include <cuda.h>

#include <memory>
#include <mutex>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"
#include "runtime/os/library_report.h"

namespace tarry::runtime::cuda {

const LibraryReport& CusolverReport();

// One of the kernels in solver_kernels.cuh. All have the same text.
codegen::Source SolverSource(std::string_view name, DType scalar);

struct SolverHandles;

// One for each device, shared by its threads and never destroyed.
class Cusolver {
 public:
  Cusolver(CUcontext context, Backend& backend)
      : context_(context), backend_(backend) {}

  // Throws DeviceError if the library is missing.
  void Load();

  std::unique_ptr<const Routine> Prepare(const codegen::LibraryCall& call);

 private:
  const CUcontext context_;
  Backend& backend_;
  std::mutex mutex_;
  SolverHandles* handles_ = nullptr;
};

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_CUSOLVER_H_
