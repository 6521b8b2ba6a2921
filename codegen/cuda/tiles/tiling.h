#ifndef TARRY_CODEGEN_CUDA_TILES_TILING_H_
#define TARRY_CODEGEN_CUDA_TILES_TILING_H_

#include <optional>

#include "codegen/cuda/tiles/tile_kernel.h"

namespace tarry::codegen::cuda {

// The quickest tiling that fits the registers and the shared memory, by
// estimate. A `masked` kernel will have states, and so items of uneven length.
std::optional<Tiling> ChooseTiling(const TileKernel& kernel, bool masked,
                                   const Target& target);

// The most registers for a thread that computes.
int RegisterLimit(int groups, const Target& target);

// The column tiles of each part but perhaps the last.
int64_t TilesInPart(const TileKernel& kernel, const Tiling& tiling);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_TILES_TILING_H_
