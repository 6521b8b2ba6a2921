#ifndef TARRY_CODEGEN_CHAINS_TILED_PASS_H_
#define TARRY_CODEGEN_CHAINS_TILED_PASS_H_

#include <deque>
#include <optional>

#include "codegen/chains/chain.h"
#include "codegen/cuda/tiles/tile_kernel.h"

namespace tarry::codegen {

// The estimate for a pass as one TileKernel, or nothing if it cannot be one.
// Given `kernels`, it also adds that kernel, and replaces the pass's sinks.
std::optional<double> TilePass(Chain& chain, const Pass& pass,
                               const Target& target,
                               std::deque<TileKernel>* kernels = nullptr);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_TILED_PASS_H_
