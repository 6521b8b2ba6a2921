// The nodes that combine or compare many elements.

#ifndef TARRY_IR_REFERENCE_COMBINE_H_
#define TARRY_IR_REFERENCE_COMBINE_H_

#include <cstddef>

#include "ir/graph.h"
#include "ir/reference/evaluate.h"

namespace tarry::ir::reference {

// Computes a kReduce or a kScan of `x`, whose elements are at `data`.
void ReduceOrScan(const Node& node, const Node& x, const std::byte* data,
                  std::byte* result);

// Computes the two results of a kSort likewise, one after the other.
void Sort(const Node& node, const Node& x, const std::byte* data,
          std::byte* result);

// Whether `a` comes before `b` in an ascending sort.
bool SortsBefore(Literal a, Literal b, DType dtype);

// Computes a kScatter with a combiner, in row-major order. f16 and bf16
// accumulate in f32.
Outcome ScatterCombining(const Graph& graph, const Node& node,
                         absl::Span<const std::byte* const> operands,
                         std::byte* result);

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_COMBINE_H_
