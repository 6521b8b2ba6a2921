// An expansion is a large array that is cheaply computed from far smaller ones,
// such as the distances between all pairs of points. Computing it again is
// quicker than reading it, and takes no memory.

#ifndef TARRY_CODEGEN_GRAPH_EXPANSIONS_H_
#define TARRY_CODEGEN_GRAPH_EXPANSIONS_H_

#include <vector>

#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

std::vector<bool> FindExpansions(const ir::Graph& graph, const Target& target);

// Fusion computes a reduction once, and so would store a short sum that two
// kernels need. If it is an expansion, it becomes additions, which each
// repeats.
ir::Graph WriteOutSharedSums(const ir::Graph& graph, const Target& target);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_EXPANSIONS_H_
