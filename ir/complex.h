#ifndef TARRY_IR_COMPLEX_H_
#define TARRY_IR_COMPLEX_H_

#include "ir/graph.h"

namespace tarry::ir {

// The same evaluation with no complex node, so that no later pass or kernel
// needs to know of them. A complex input or output becomes a real one with the
// same bytes: it gains a last axis of size 2. Inputs, scalars and outputs keep
// their positions. The result may have unused nodes.
Graph ExpandComplex(const Graph& graph);

}  // namespace tarry::ir

#endif  // TARRY_IR_COMPLEX_H_
