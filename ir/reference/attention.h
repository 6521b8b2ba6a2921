#ifndef TARRY_IR_REFERENCE_ATTENTION_H_
#define TARRY_IR_REFERENCE_ATTENTION_H_

#include <cstddef>

#include "absl/types/span.h"
#include "ir/graph.h"

namespace tarry::ir::reference {

// Computes the results of a kAttention or a kAttentionGradient, one after the
// other, in long double.
void Attend(const Graph& graph, const Node& node,
            absl::Span<const std::byte* const> operands, std::byte* results);

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_ATTENTION_H_
