#ifndef TARRY_IR_REFERENCE_MOVEMENT_H_
#define TARRY_IR_REFERENCE_MOVEMENT_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "ir/graph.h"
#include "ir/reference/evaluate.h"

namespace tarry::ir::reference {

// Computes a kReshape, kView, kPad, kConcat or kGather. These only copy
// elements, which are `width` bytes each, whatever they mean. A gather's
// indices are i64.
Outcome Move(const Graph& graph, const Node& node,
             absl::Span<const std::byte* const> operands, int64_t width,
             std::byte* result);

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_MOVEMENT_H_
