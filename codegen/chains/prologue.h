// Fuses into a product the computation of one of its factors, such as the
// unpacking of quantised weights. That factor becomes the rows, and is made in
// registers.

#ifndef TARRY_CODEGEN_CHAINS_PROLOGUE_H_
#define TARRY_CODEGEN_CHAINS_PROLOGUE_H_

#include <deque>

#include "codegen/chains/editor.h"
#include "codegen/cuda/tiles/tile_kernel.h"

namespace tarry::codegen {

// Returns whether it replaced the product. `pays` gets the estimates with and
// without. If `only_packed`, the factor must come from far fewer bytes than it
// has.
bool FusePrologue(Editor& editor, ir::NodeId product, bool only_packed,
                  const Target& target,
                  absl::FunctionRef<bool(double, double)> pays,
                  std::deque<TileKernel>& kernels);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_PROLOGUE_H_
