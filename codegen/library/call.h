// How a library node reads its operands.

#ifndef TARRY_CODEGEN_LIBRARY_CALL_H_
#define TARRY_CODEGEN_LIBRARY_CALL_H_

#include "absl/container/inlined_vector.h"
#include "codegen/plan/plan.h"
#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

// ExpandComplex leaves a complex product with a last axis for the two parts, on
// it and on its operands, and marks it with a second attribute.
inline bool IsComplexProduct(const ir::Operation& node) {
  return node.op == ir::Op::kMatmul && node.attrs.size() == 2;
}

// The call for a library node, with node ids for buffers. Views that amount to
// strides which the library takes fold into it; any other operand must itself
// be stored.
LibraryCall CallOf(const ir::Graph& graph, const ir::Node& node,
                   ir::NodeId result);

// The nodes that must be in memory for the call.
absl::InlinedVector<ir::NodeId, 3> LibraryReads(const ir::Graph& graph,
                                                ir::NodeId id);

// A result that is not among `stored` is left with `id` as its buffer.
Step LibraryStep(const ir::Graph& graph, ir::NodeId id,
                 absl::Span<const ir::NodeId> stored, const Target& target);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_LIBRARY_CALL_H_
