// Places a kLoop: in one kernel with a serial axis, in whichever of its forms
// has the quickest step, or else as a plan of its own that is repeated.

#ifndef TARRY_CODEGEN_FUSION_LOOPS_PLACE_H_
#define TARRY_CODEGEN_FUSION_LOOPS_PLACE_H_

#include "codegen/fusion/group.h"
#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

// Whether a loop's operand need not be in memory: it is empty, or is a scalar
// that no step changes.
bool IsPassedByValue(const ir::Graph& graph, const ir::Node& loop, int operand);

// Fills in the proposal or the call of a group that is one loop.
void PlaceLoop(const ir::Graph& graph, const Target& target, Group& group);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_LOOPS_PLACE_H_
