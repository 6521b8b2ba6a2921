// Runs a chain a block of lines at a time, as a loop over library products. It
// is for where no tiled kernel can serve, and bounds the memory.

#ifndef TARRY_CODEGEN_CHAINS_BLOCKS_H_
#define TARRY_CODEGEN_CHAINS_BLOCKS_H_

#include <deque>

#include "codegen/chains/chain.h"
#include "codegen/plan/target.h"
#include "ir/region.h"

namespace tarry::codegen {

// Returns whether the chain is large enough for that, and was replaced.
bool CutIntoBlocks(Chain& chain, const Target& target,
                   std::deque<ir::Region>& regions);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_BLOCKS_H_
