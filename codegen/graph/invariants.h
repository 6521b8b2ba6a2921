// Moves into a loop's body those invariants that are not worth storing.

#ifndef TARRY_CODEGEN_GRAPH_INVARIANTS_H_
#define TARRY_CODEGEN_GRAPH_INVARIANTS_H_

#include <deque>

#include "codegen/plan/target.h"
#include "ir/graph.h"
#include "ir/region.h"

namespace tarry::codegen {

// They are broadcasts, views of a few elements or of another invariant, small
// arrays made from numbers alone, and expansions that no library call reads.
// It comes before complex numbers are expanded, since a body's
// inputs must have the types of its loop's operands. The result's loops may
// point into `regions`.
ir::Graph SinkInvariants(const ir::Graph& graph, const Target& target,
                         std::deque<ir::Region>& regions);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_INVARIANTS_H_
