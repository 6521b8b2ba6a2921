// The nodes that are in memory whatever fusion decides.

#ifndef TARRY_CODEGEN_FUSION_ROOTS_H_
#define TARRY_CODEGEN_FUSION_ROOTS_H_

#include <string_view>
#include <vector>

#include "codegen/kernel/kernel.h"
#include "ir/graph.h"

namespace tarry::codegen {

// For each node, why it is computed once; empty if it is an input or may be
// inlined. Unless `fuse`, that is every node that computes anything.
std::vector<std::string_view> FixedRoots(const ir::Graph& graph, bool fuse);

// Whether it is a concat whose operands are each written by their own task.
bool HasPieces(const ir::Node& node);

// Whether a step of its own computes the node, from operands in memory.
inline bool IsOpaque(const ir::Node& node) {
  return ir::IsLibraryCall(node.op) || ir::HasResults(node.op) ||
         node.op == Op::kSparse;
}

// Those operands, past the views that the step can read through.
absl::InlinedVector<ir::NodeId, 3> OpaqueReads(const ir::Graph& graph,
                                               ir::NodeId id);

// The operand of a reshape, whose buffer serves for both; else `id` itself.
ir::NodeId BeforeReshape(const ir::Graph& graph, ir::NodeId id);

// The node's buffer, named by its id.
Memory MemoryOf(const ir::Graph& graph, ir::NodeId id);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_ROOTS_H_
