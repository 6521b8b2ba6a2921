// Products by a sparse matrix. A block takes one tile of ir/sparse.h, so all
// have about the same work. Every sum is in an order that depends only on the
// structure, and so repeats. A second launch adds up any rows that were cut.

#ifndef TARRY_CODEGEN_SPARSE_SPARSE_H_
#define TARRY_CODEGEN_SPARSE_SPARSE_H_

#include <vector>

#include "codegen/kernel/kernel.h"
#include "codegen/kernel/schedule.h"
#include "codegen/plan/target.h"

namespace tarry::codegen {

struct SparseSpec {
  ir::Operation node;
  BufferId result = 0;
  std::vector<Memory> operands = {};
};

Emitted EmitSparse(const SparseSpec& spec, const Target& target);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_SPARSE_SPARSE_H_
