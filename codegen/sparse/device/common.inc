// The operands of ir/sparse.h.

struct alignas(16) Stretch {
  i32 row, rows, first, end;
};

struct Params {
  const T* dense;
  const T* values;
  const i32* columns;
  const i32* starts;
  const Stretch* tiles;
  T* result;
  T* pieces;
  i64 width, tile_count, share;
};

// A piece of a cut row is one row, whose sum goes elsewhere.
TA_FN int rows_of(Stretch tile) { return tile.rows < 0 ? 1 : tile.rows; }
TA_FN T* sums_of(const Params& p, Stretch tile) {
  return tile.rows < 0 ? p.pieces + ~tile.rows * p.width
                       : p.result + tile.row * p.width;
}
// Where a row of the tile starts among the tile's entries.
TA_FN int start_of(const Params& p, Stretch tile, int row) {
  if (row == 0) return 0;
  return (row >= tile.rows ? tile.end : p.starts[tile.row + row]) - tile.first;
}

TA_FN void finish(const Params& p, Stretch cut, i64 column) {
  // Loads go in batches, since one thread would otherwise wait for each in
  // turn.
  constexpr int kBatch = 16;
  T total = 0;
  for (i64 first = cut.first; first < cut.end; first += kBatch) {
    T parts[kBatch];
    for (int i = 0; i < kBatch; ++i)
      parts[i] =
          first + i < cut.end ? p.pieces[(first + i) * p.width + column] : 0;
    for (const T part : parts) total += part;
  }
  p.result[cut.row * p.width + column] = total;
}
