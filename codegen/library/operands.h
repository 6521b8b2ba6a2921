// Reading a library call's operands in place, through their views.

#ifndef TARRY_CODEGEN_LIBRARY_OPERANDS_H_
#define TARRY_CODEGEN_LIBRARY_OPERANDS_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "codegen/plan/plan.h"
#include "ir/graph.h"

namespace tarry::codegen {

// Longer chains of views are copied, which keeps this linear.
inline constexpr int kMaxFoldedViews = 8;

// The node's own row-major buffer.
StridedArray Stored(const ir::Operation& node, ir::NodeId id);

// The node as strides over what lies behind at most `views` of its views.
std::optional<StridedArray> FoldViews(const ir::Graph& graph, ir::NodeId id,
                                      int views = kMaxFoldedViews);

// The node in place, if it is row-major and starts at a whole vector.
std::optional<StridedArray> FoldDense(const ir::Graph& graph, ir::NodeId id);

// A call whose operand i is `fold(i)`, or else is stored. An epilogue's scale
// is no array. Of several results, none has a buffer yet.
LibraryCall FoldedCall(
    const ir::Graph& graph, const ir::Node& node, ir::NodeId result,
    absl::FunctionRef<std::optional<StridedArray>(size_t)> fold);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_LIBRARY_OPERANDS_H_
