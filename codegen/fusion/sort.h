#ifndef TARRY_CODEGEN_FUSION_SORT_H_
#define TARRY_CODEGEN_FUSION_SORT_H_

#include "absl/types/span.h"
#include "codegen/sort/sort.h"
#include "ir/graph.h"

namespace tarry::codegen {

// The one sort that gives `nodes`: a kSort, a kArgSort, or both of the same
// operand and attributes. Buffers are named by node id.
SortSpec SortCall(const ir::Graph& graph, absl::Span<const ir::NodeId> nodes);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_SORT_H_
