// One row after another. A width that is kFixedWidth stays in registers.

TA_FN void multiply(const Params& p, Stretch tile) {
  const T* const values = p.values + tile.first;
  const i32* const columns = p.columns + tile.first;
  T* __restrict sums = sums_of(p, tile);
  for (int row = 0, j = 0; row < rows_of(tile); ++row, sums += p.width) {
    const int end = start_of(p, tile, row + 1);
    if constexpr (kFixedWidth > 0) {
      T totals[kFixedWidth + 1] = {};
      for (; j < end; ++j) {
        const T* const x = p.dense + (i64)columns[j] * kFixedWidth;
        for (int c = 0; c < kFixedWidth; ++c) totals[c] += values[j] * x[c];
      }
      for (int c = 0; c < kFixedWidth; ++c) sums[c] = totals[c];
    } else {
      for (i64 c = 0; c < p.width; ++c) sums[c] = 0;
      for (; j < end; ++j) {
        const T* const x = p.dense + columns[j] * p.width;
        const T value = values[j];
        TA_SIMD
        for (i64 c = 0; c < p.width; ++c) sums[c] += value * x[c];
      }
    }
  }
}

extern "C" void tarry_sparse(const Params* words, i64 begin, i64 end) {
  const Params p = *words;
  for (i64 i = begin * p.share; i < lesser(end * p.share, p.tile_count); ++i) {
    if constexpr (kFinishes) {
      for (i64 c = 0; c < p.width; ++c) finish(p, p.tiles[i], c);
    } else {
      multiply(p, p.tiles[i]);
    }
  }
}
