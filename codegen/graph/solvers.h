#ifndef TARRY_CODEGEN_GRAPH_SOLVERS_H_
#define TARRY_CODEGEN_GRAPH_SOLVERS_H_

#include "ir/graph.h"

namespace tarry::codegen {

// Makes a kSmallSolver of each kSolver that a thread can compute, and views of
// that of its results. A library would spend a block on each such matrix, and
// would keep it from its neighbours. The graph has no complex node.
ir::Graph GenerateSmallSolvers(const ir::Graph& graph);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_SOLVERS_H_
