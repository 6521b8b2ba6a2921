#ifndef TARRY_CODEGEN_GRAPH_SELECTION_H_
#define TARRY_CODEGEN_GRAPH_SELECTION_H_

#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

// Leaves only sorts that keep every element. One that keeps few of many becomes
// a kSelect of keys, which hold each element's value and position, so that
// whatever computes the elements fuses with it.
ir::Graph ChooseSelections(const ir::Graph& graph, const Target& target,
                           bool may_select);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_SELECTION_H_
