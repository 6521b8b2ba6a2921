#ifndef TARRY_IR_REFERENCE_MOVEMENT_H_
#define TARRY_IR_REFERENCE_MOVEMENT_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "ir/graph.h"
#include "ir/reference/evaluate.h"

namespace tarry::ir::reference {

// For each element of a gather's result, or of a scatter's values, whose
// indices are in range: calls `visit` with its position and the position that
// it names in the first operand, in row-major order. Reads only the index
// operands.
Outcome ForEachIndexed(const Graph& graph, const Node& node,
                       absl::Span<const std::byte* const> operands,
                       absl::FunctionRef<void(int64_t, int64_t)> visit);

// Computes a kReshape, kView, kPad, kConcat, kGather or kUpdate, or a kScatter
// that replaces. These only copy elements, which are `width` bytes each,
// whatever they mean. Indices are i64.
Outcome Move(const Graph& graph, const Node& node,
             absl::Span<const std::byte* const> operands, int64_t width,
             std::byte* result);

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_MOVEMENT_H_
