// Fuses matrix products with the work around them. A lone product stays a
// library call, and so does any whose tiled kernel is not estimated to be
// quicker. Both passes take a simplified graph, and their results need
// simplifying again.

#ifndef TARRY_CODEGEN_CHAINS_FUSE_H_
#define TARRY_CODEGEN_CHAINS_FUSE_H_

#include <deque>
#include <optional>

#include "codegen/cuda/tiles/tile_kernel.h"
#include "ir/region.h"

namespace tarry::codegen {

// What the nodes that the passes add refer to.
struct ChainStorage {
  std::deque<TileKernel> kernels;
  std::deque<ir::Region> regions;
};

// For products whose results or factors need never be stored. They become tiled
// kernels, or if they are large and cannot, loops over blocks.
ir::Graph FuseChains(const ir::Graph& graph,
                     absl::Span<const std::optional<double>> known_scalars,
                     const Target& target, ChainStorage& storage);

// For products whose results are changed and then stored, once libraries have
// taken the epilogues that they can.
ir::Graph FuseEpilogues(const ir::Graph& graph, const Target& target,
                        ChainStorage& storage);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_FUSE_H_
