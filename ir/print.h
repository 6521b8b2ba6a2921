#ifndef TARRY_IR_PRINT_H_
#define TARRY_IR_PRINT_H_

#include <string>
#include <string_view>

#include "ir/graph.h"

namespace tarry::ir {

// The primitive's name, or the combiner's for a reduction: "exp", "sum".
std::string_view OperationName(const Operation& operation);

// "%3: f32[4, 1] = sum(%2) {0, 2}".
std::string NodeText(const Graph& graph, NodeId id);

// One line for each node, then the outputs.
std::string GraphText(const Graph& graph);

}  // namespace tarry::ir

#endif  // TARRY_IR_PRINT_H_
