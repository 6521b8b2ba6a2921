#ifndef TARRY_CODEGEN_GRAPH_THIN_CHAINS_H_
#define TARRY_CODEGEN_GRAPH_THIN_CHAINS_H_

#include <optional>

#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

// For a GPU, in f32 and f64, which have no tiled kernel. A large matrix may
// exist only on its way into one reduction or one narrow product, and come from
// shallow products or other elementwise work, as in `f(a @ b) @ c`. Libraries
// would spend their time storing and reading it. So those products become sums,
// which fuse into one contraction. The graph is simplified. Gives nothing if it
// has no such chain.
//
// Sums cannot be cut into blocks. So `before_blocks`, it leaves a chain that
// would still read a product's matrix from memory.
std::optional<ir::Graph> SumThinChains(const ir::Graph& graph,
                                       const Target& target,
                                       bool before_blocks);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_THIN_CHAINS_H_
