#ifndef TARRY_RUNTIME_CPU_LAPACK_H_
#define TARRY_RUNTIME_CPU_LAPACK_H_

#include <memory>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"

namespace tarry::runtime::cpu {

// A kSolver, by the LAPACK in OpenBLAS. Tarry's threads share out the matrices
// of a stack, and OpenBLAS's own work on one large matrix.
std::unique_ptr<const Routine> PrepareSolver(const codegen::LibraryCall& call);

}  // namespace tarry::runtime::cpu

#endif  // TARRY_RUNTIME_CPU_LAPACK_H_
