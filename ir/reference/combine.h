// The nodes that combine many elements into one.

#ifndef TARRY_IR_REFERENCE_COMBINE_H_
#define TARRY_IR_REFERENCE_COMBINE_H_

#include <cstddef>

#include "ir/graph.h"

namespace tarry::ir::reference {

// Computes a kReduce or a kScan of `x`, whose elements are at `data`.
void ReduceOrScan(const Node& node, const Node& x, const std::byte* data,
                  std::byte* result);

// `depth` is the length of the contracted axis.
void Matmul(const Node& node, int64_t depth, const std::byte* a,
            const std::byte* b, std::byte* result);

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_COMBINE_H_
