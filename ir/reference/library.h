// Products and convolutions, by their definitions.

#ifndef TARRY_IR_REFERENCE_LIBRARY_H_
#define TARRY_IR_REFERENCE_LIBRARY_H_

#include <cstddef>

#include "ir/graph.h"

namespace tarry::ir::reference {

// Computes a kMatmul or a kConvolution, with its epilogue, and rounds once.
void SumProducts(const Graph& graph, const Node& node,
                 absl::Span<const std::byte* const> operands,
                 std::byte* result);

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_LIBRARY_H_
