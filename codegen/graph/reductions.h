// Lets reductions over different axes share a pass.

#ifndef TARRY_CODEGEN_GRAPH_REDUCTIONS_H_
#define TARRY_CODEGEN_GRAPH_REDUCTIONS_H_

#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

// A large reduction is done in two steps if a related one runs along some of
// its axes: first along those, which can share that one's kernel, and then over
// the few partial results. So the total of a softmax's rows takes no second
// pass over them.
//
// On a GPU, a reduction over all pairs of two small arrays goes along its last
// axis first, so that it has rows that can share their loads.
ir::Graph SplitOuterReductions(ir::Graph graph, const Target& target);

// The results of the first step of such a reduction, or of its only one.
int64_t RowsOfPairs(const ir::Graph& graph, const ir::Node& reduce,
                    const Target& target);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_REDUCTIONS_H_
