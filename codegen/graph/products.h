// Rewrites of matrix products. Each takes a simplified graph.

#ifndef TARRY_CODEGEN_GRAPH_PRODUCTS_H_
#define TARRY_CODEGEN_GRAPH_PRODUCTS_H_

#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

bool IsRealProduct(const ir::Node& node);

// Adds a product as the sum over k of [..., m, k, 1] times [..., 1, k, n].
ir::NodeId AsSum(ir::Graph& graph, const ir::Node& product);

// For a GPU. A fast product in f32 of widened halves takes the halves
// themselves, which is as exact as TF32, and reads half as much. Widened fp8
// becomes f16.
ir::Graph NarrowProducts(const ir::Graph& graph, const Target& target);

// A product with a vector or a tiny matrix, and a batch of tiny products, are
// bound by memory. Each becomes a sum, which also fuses with what is around it.
ir::Graph SumThinProducts(const ir::Graph& graph, const Target& target);

// Turns products by a tiny matrix into sums, however few they are, so that they
// can share a kernel with a small solver.
ir::Graph SumTinyProducts(const ir::Graph& graph);

// For a GPU. The fast tensor-core kernels need each matrix's contiguous axis to
// be whole vectors, and the others take several times as long. So such axes are
// padded with zeros, where the arithmetic outweighs the copies.
ir::Graph AlignProducts(const ir::Graph& graph, const Target& target);

// An operand that must be copied is copied along its contiguous axis, and the
// library transposes it. Simplifying the result would undo that.
ir::Graph TransposeAfterCopying(const ir::Graph& graph);

// A product of halves whose only use is to be a result in f32, as a weight's
// gradient is in mixed precision, gives f32 itself. Like an epilogue, that
// skips a rounding. The graph is simplified.
ir::Graph WidenResults(const ir::Graph& graph);

// Turns products into sums, whatever that costs.
ir::Graph SumAllProducts(const ir::Graph& graph);
// The same for those of integers, which no library takes.
ir::Graph SumIntegerProducts(const ir::Graph& graph);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_PRODUCTS_H_
