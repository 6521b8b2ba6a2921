#ifndef TARRY_IR_VERIFY_H_
#define TARRY_IR_VERIFY_H_

#include "ir/graph.h"

namespace tarry::ir {

// Throws InternalError, naming the node, unless the graph keeps the rules in
// ir/graph.h. Kernels trust those rules for their bounds, so a fault in the
// front end must stop here and not become a stray memory access.
void Verify(const Graph& graph);

}  // namespace tarry::ir

#endif  // TARRY_IR_VERIFY_H_
