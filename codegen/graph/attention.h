#ifndef TARRY_CODEGEN_GRAPH_ATTENTION_H_
#define TARRY_CODEGEN_GRAPH_ATTENTION_H_

#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

// Leaves each attention node of a simplified graph either as a call to cuDNN or
// as products in blocks. It is the latter unless `may_call`, or if `declined`
// has the call. The result needs simplifying again.
//
// A call takes up to two more operands: the number of queries for each batch,
// if it has lengths, and then an offset of 0, if it has a seed.
ir::Graph ChooseAttention(const ir::Graph& graph, const Target& target,
                          bool may_call,
                          absl::Span<const ir::Operation> declined);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_ATTENTION_H_
