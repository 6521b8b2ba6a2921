#include "ir/sparse.h"

#include <algorithm>

namespace tarry::ir {

Sparse::Tiling Sparse::Tile(absl::Span<const int32_t> starts) {
  Tiling tiling;
  const auto rows = static_cast<int32_t>(starts.size()) - 1;
  for (int32_t row = 0; row < rows;) {
    int32_t end = row;
    while (end < rows && end - row < kTileSize &&
           starts[end + 1] - starts[row] <= kTileSize)
      ++end;
    if (end > row) {
      tiling.tiles.insert(tiling.tiles.end(),
                          {row, end - row, starts[row], starts[end]});
      row = end;
      continue;
    }
    const int32_t first = tiling.pieces;
    for (int32_t at = starts[row]; at < starts[row + 1];) {
      const int32_t next = at + std::min(kTileSize, starts[row + 1] - at);
      tiling.tiles.insert(tiling.tiles.end(),
                          {row, ~tiling.pieces++, at, next});
      at = next;
    }
    tiling.cuts.insert(tiling.cuts.end(), {row++, 1, first, tiling.pieces});
  }
  return tiling;
}

bool IsValidSparse(const Graph& graph, const Node& node) {
  const auto has = [&](Sparse::Operand which, DType dtype, int rank,
                       int64_t last) {
    const Node& x = graph[node.operands[which]];
    return x.dtype == dtype && x.rank() == rank && x.shape.back() == last;
  };
  const int64_t entries = graph[node.operands[Sparse::kValues]].size();
  return node.rank() == 2 && node.attrs.size() == 1 && entries > 0 &&
         (node.dtype == f32 || node.dtype == f64 || node.dtype == i64) &&
         has(Sparse::kDense, node.dtype, 2, node.shape[1]) &&
         has(Sparse::kValues, node.dtype, 1, entries) &&
         has(Sparse::kColumns, i32, 1, entries) &&
         has(Sparse::kStarts, i32, 1, node.shape[0] + 1) &&
         has(Sparse::kTiles, i32, 2, 4) && has(Sparse::kCuts, i32, 2, 4);
}

}  // namespace tarry::ir
