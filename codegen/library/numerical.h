#ifndef TARRY_CODEGEN_LIBRARY_NUMERICAL_H_
#define TARRY_CODEGEN_LIBRARY_NUMERICAL_H_

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "codegen/plan/plan.h"
#include "ir/solver.h"

namespace tarry::codegen {

// The call of a kSolver, as a stack of separate problems.
struct SolverStack : ir::Solver {
  explicit SolverStack(const LibraryCall& call);

  // The addresses for problem `i`, given those of the call's arrays. The first
  // operand is left out, since the first result starts as a copy of it.
  struct Arrays {
    absl::InlinedVector<void*, 2> factors;
    absl::InlinedVector<void*, 5> results;
  };
  Arrays At(absl::Span<void* const> arrays, int64_t i) const;

  DType scalar;
  int64_t count;
  size_t operands;
  std::vector<int64_t> bytes;  // Of each array, for one problem.
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_LIBRARY_NUMERICAL_H_
