// The kSparse node: a matrix in compressed rows, times a dense one.

#ifndef TARRY_IR_SPARSE_H_
#define TARRY_IR_SPARSE_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "ir/graph.h"

namespace tarry::ir {

// It gives [m, k] of f32, f64 or i64, and its attribute is Tiling::pieces.
// Nothing checks the structure again, so its maker must have.
struct Sparse {
  enum Operand : uint8_t {
    kDense,    // [n, k].
    kValues,   // [entries], of which there is at least one.
    kColumns,  // i32 [entries].
    kStarts,   // i32 [m + 1].
    kTiles,    // i32 [tiles, 4].
    kCuts,     // i32 [cut rows, 4].
  };

  // The most entries, and the most rows, in a tile.
  static constexpr int32_t kTileSize = 2048;

  // Work in equal shares, however the rows' lengths vary. A tile is {first row,
  // rows, first entry, end}. A row that is too long for one is cut into pieces,
  // each a tile with ~(its number among all pieces) for its rows. Then {row, 1,
  // first piece, end} says which to add up.
  struct Tiling {
    std::vector<int32_t> tiles;
    std::vector<int32_t> cuts;
    int32_t pieces = 0;
  };
  static Tiling Tile(absl::Span<const int32_t> starts);
};

bool IsValidSparse(const Graph& graph, const Node& node);

}  // namespace tarry::ir

#endif  // TARRY_IR_SPARSE_H_
