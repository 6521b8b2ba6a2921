// The two nodes of ir/attention.h, with their gradients.

#ifndef TARRY_FRONTEND_NN_ATTENTION_NODES_H_
#define TARRY_FRONTEND_NN_ATTENTION_NODES_H_

#include <vector>

#include "ir/attention.h"
#include "tarry/array.h"

namespace tarry::frontend {

// The output and the statistics. No operand is empty, but for the heads' width.
std::vector<Array> Attend(const ir::Attention& call,
                          const std::vector<Array>& operands);

// The cotangents of q, k, v and any bias. It is in the math mode of Attend.
std::vector<Array> AttentionGradient(const ir::Attention& call,
                                     std::vector<Array> operands,
                                     const std::vector<Array>& results,
                                     const Array& cotangent);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_NN_ATTENTION_NODES_H_
