// Products and convolutions, by their definitions.

#ifndef TARRY_IR_REFERENCE_LIBRARY_H_
#define TARRY_IR_REFERENCE_LIBRARY_H_

#include <cstddef>
#include <vector>

#include "ir/graph.h"

namespace tarry::ir::reference {

// Computes a kMatmul or a kConvolution, with its epilogue, and rounds once.
void SumProducts(const Graph& graph, const Node& node,
                 absl::Span<const std::byte* const> operands,
                 std::byte* result);

void MultiplyGroups(const Graph& graph, const Node& node,
                    absl::Span<const std::byte* const> operands,
                    std::byte* result);

void MultiplySparse(const Graph& graph, const Node& node,
                    absl::Span<const std::byte* const> operands,
                    std::byte* result);

using Values = std::vector<long double>;

Values Read(const Operation& node, const std::byte* data);
// Returns the end of what it wrote.
std::byte* Write(const Values& values, DType dtype, std::byte* to);

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_LIBRARY_H_
