// Where a tiled kernel keeps things: its rings and other shared memory, and
// which of its values are computed where.

#ifndef TARRY_CODEGEN_CUDA_TILES_LAYOUT_H_
#define TARRY_CODEGEN_CUDA_TILES_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/cuda/tiles/tile_kernel.h"

namespace tarry::codegen::cuda {

inline constexpr int kLineBytes = 128;  // Of a box.
inline constexpr int kStepBytes = 32;   // Of depth, in one instruction.
inline constexpr int kNoteSlots = 8;
inline constexpr int kSpareWarps = 3;  // In the loader's warpgroup.
// A warp's space for store_fragments.
inline constexpr int kStagingBytes = 16 * 144;

// A factor's part of a slot.
struct TilePlace {
  int factor = 0;
  int at = 0;
  int other = 0;  // How much of the factor's other axis it holds.
  int boxes = 0;
  int lines = 0;

  int bytes() const { return boxes * lines * kLineBytes; }
};

struct TileRing {
  enum Role : uint8_t {
    kLeft,      // Filled once for each item.
    kStreamed,  // For each piece of the depth.
    kFirst,     // For each tile: what only the first products read,
    kBoth,      // what both kinds read,
    kSecond,    // what only the second products read,
    kColumns,   // and TileValues::of_columns, which have no fillings.
  };

  Role role = kFirst;
  // The contents of a slot. A streamed ring has one for each Multiplication.
  std::vector<std::vector<TilePlace>> fillings = {};
  int slot_bytes = 0;
  int slots = 0;
  int at = 0;
  int barriers_at = 0;
};

// Products that are one instruction. If there are several, they share their
// left factor, and their right ones lie side by side.
struct Multiplication {
  std::vector<int> products;
  int64_t pieces = 1;  // Of the depth.
  int steps = 0;       // In each piece.
  // fp8 sums keep few bits, so each piece's are added up in f32.
  bool promotes = false;
};

// The values that `roots` need, in order, as far as those that `stops` holds
// for.
std::vector<ValueId> Needed(const Kernel& body, absl::Span<const ValueId> roots,
                            absl::FunctionRef<bool(ValueId)> stops);

// What the uses' values need, by where it is computed.
struct TileValues {
  explicit TileValues(const TileKernel& kernel);

  // Those of a row, or of a whole item, that elements read.
  std::vector<ValueId> of_rows;
  // Those of a column that come from memory. The loader's spare warps compute
  // them ahead, into a ring.
  std::vector<ValueId> of_columns;
  std::vector<bool> is_ready;  // Either of those, or a kCarried.
};

struct TileLayout {
  // Nothing if the shared memory does not suffice.
  static std::optional<TileLayout> For(const TileKernel& kernel,
                                       const TileValues& values,
                                       const Tiling& tiling,
                                       const Target& target);

  std::vector<Multiplication> multiplications;
  std::vector<TileRing> rings;
  int notes_at = 0;  // The slots, and then their barriers.
  int staging_at = 0;
  int bytes = 0;
};

// The columns of a second product's sums.
int WidthOf(const TileKernel::Factor& factor);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_TILES_LAYOUT_H_
