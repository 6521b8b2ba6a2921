// Which tiles of a pass change none of its totals. Masks depend on scalars and
// on data, so that is decided when the plan runs: by ordinary array code over
// the grid of tiles, which compares bounds on each tile's rows and columns.

#ifndef TARRY_CODEGEN_CHAINS_MASKS_H_
#define TARRY_CODEGEN_CHAINS_MASKS_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "codegen/chains/factor.h"
#include "codegen/plan/target.h"

namespace tarry::codegen {

struct Masks {
  // As TileKernel::States has them, in the chain's standard shape.
  ir::Expression states;
  // The value that each of these bools has all over a tile of state 2.
  std::map<TermId, bool> assumed;
};

// `tile` has the size along each Side. Nothing if no tile could be skipped.
std::optional<Masks> FindMasks(const Chain& chain,
                               absl::Span<const Total> totals, Side kept,
                               std::array<int64_t, 2> tile,
                               const Target& target);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_MASKS_H_
