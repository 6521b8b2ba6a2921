// The functions of cuSOLVER, and those of cuBLAS that solve, loaded at first
// use.

#ifndef TARRY_RUNTIME_CUDA_CUSOLVER_LIBRARY_H_
#define TARRY_RUNTIME_CUDA_CUSOLVER_LIBRARY_H_

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <string_view>

#include "runtime/os/library_report.h"
#include "tarry/dtype.h"

namespace tarry::runtime::cuda {

#define TARRY_SOLVER_FUNCTIONS(X) \
  X(cublasCreate_v2)              \
  X(cublasSetStream_v2)           \
  X(cublasSetWorkspace_v2)        \
  X(cusolverDnCreate)             \
  X(cusolverDnCreateGesvdjInfo)   \
  X(cusolverDnCreateParams)       \
  X(cusolverDnCreateSyevjInfo)    \
  X(cusolverDnSetStream)          \
  X(cusolverGetVersion)

// These are null before CUDA 12.6.2.
#define TARRY_LATER_SOLVER_FUNCTIONS(X) \
  X(cusolverDnXgeev)                    \
  X(cusolverDnXgeev_bufferSize)         \
  X(cusolverDnXsyevBatched)             \
  X(cusolverDnXsyevBatched_bufferSize)

// X(library, the name for reals, the name for complex numbers). All take their
// numbers by address, so the type of the one for floats serves for all four.
#define TARRY_TYPED_SOLVER_FUNCTIONS(X)                             \
  X(cublas, geqrfBatched, geqrfBatched)                             \
  X(cublas, getrfBatched, getrfBatched)                             \
  X(cublas, getrsBatched, getrsBatched)                             \
  X(cublas, trsmBatched, trsmBatched)                               \
  X(cublas, trsm_v2, trsm_v2)                                       \
  X(cublas, trsv_v2, trsv_v2)                                       \
  X(cusolverDn, geqrf, geqrf)                                       \
  X(cusolverDn, geqrf_bufferSize, geqrf_bufferSize)                 \
  X(cusolverDn, gesvdj, gesvdj)                                     \
  X(cusolverDn, gesvdj_bufferSize, gesvdj_bufferSize)               \
  X(cusolverDn, gesvdjBatched, gesvdjBatched)                       \
  X(cusolverDn, gesvdjBatched_bufferSize, gesvdjBatched_bufferSize) \
  X(cusolverDn, getrf, getrf)                                       \
  X(cusolverDn, getrf_bufferSize, getrf_bufferSize)                 \
  X(cusolverDn, getrs, getrs)                                       \
  X(cusolverDn, orgqr, ungqr)                                       \
  X(cusolverDn, orgqr_bufferSize, ungqr_bufferSize)                 \
  X(cusolverDn, potrf, potrf)                                       \
  X(cusolverDn, potrf_bufferSize, potrf_bufferSize)                 \
  X(cusolverDn, potrfBatched, potrfBatched)                         \
  X(cusolverDn, syevd, heevd)                                       \
  X(cusolverDn, syevd_bufferSize, heevd_bufferSize)                 \
  X(cusolverDn, syevjBatched, heevjBatched)                         \
  X(cusolverDn, syevjBatched_bufferSize, heevjBatched_bufferSize)

struct TypedSolvers {
#define TARRY_DECLARE(library, name, ...) \
  decltype(&::library##S##name) name = nullptr;
  TARRY_TYPED_SOLVER_FUNCTIONS(TARRY_DECLARE)
#undef TARRY_DECLARE
};

struct SolverLibrary {
#define TARRY_DECLARE(name) decltype(&::name) name = nullptr;
  TARRY_SOLVER_FUNCTIONS(TARRY_DECLARE)
  TARRY_LATER_SOLVER_FUNCTIONS(TARRY_DECLARE)
#undef TARRY_DECLARE
  TypedSolvers typed[4];
  LibraryReport report;

  const TypedSolvers& For(DType scalar) const;
};

const SolverLibrary& Solvers();

// `doing` is the operation's name.
void CheckSolver(cusolverStatus_t status, std::string_view doing);
void CheckSolver(cublasStatus_t status, std::string_view doing);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_CUSOLVER_LIBRARY_H_
