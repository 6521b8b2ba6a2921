// A sparse matrix by a dense one. A team of kLanes threads takes a row, with
// kVector columns for each thread. All teams share each long row afterwards.

constexpr int kTeams = kThreads / kLanes;
constexpr int kLongRow = 128;

struct alignas(kVector * sizeof(T)) Vector {
  T at[kVector];
};

TA_FN void run(const Params& p) {
  TA_SHARED(T, values, kTileSize);
  TA_SHARED(i32, columns, kTileSize);
  TA_SHARED(Vector, partials, kThreads);
  TA_SHARED(i32, long_rows, kTileSize / kLongRow);
  TA_SHARED(u32, long_count, 1);
  const int thread = threadIdx.x;
  const int team = thread / kLanes;
  // Blocks that run together read the same columns, which so stay in the cache.
  const Stretch tile = p.tiles[blockIdx.x % (u32)p.tile_count];
  const i64 column =
      ((i64)(blockIdx.x / (u32)p.tile_count) * kLanes + thread % kLanes) *
      kVector;
  const bool inside = column < p.width;
  for (int j = thread; j < tile.end - tile.first; j += kThreads) {
    values[j] = p.values[tile.first + j];
    columns[j] = p.columns[tile.first + j];
  }
  if (thread == 0) long_count[0] = 0;
  __syncthreads();
  const T* const dense = p.dense + (inside ? column : 0);
  const auto sum = [&](int begin, int end, int step) {
    Vector total = {};
#pragma unroll 4
    for (int j = begin; j < end; j += step) {
      const Vector x = *(const Vector*)(dense + columns[j] * p.width);
#pragma unroll
      for (int c = 0; c < kVector; ++c) total.at[c] += values[j] * x.at[c];
    }
    return total;
  };
  T* const sums = sums_of(p, tile) + column;
  for (int row = team; row < rows_of(tile); row += kTeams) {
    const int begin = start_of(p, tile, row);
    const int end = start_of(p, tile, row + 1);
    if (end - begin > kLongRow) {
      if (thread % kLanes == 0) long_rows[atomicAdd(long_count, 1U)] = row;
    } else if (inside) {
      *(Vector*)(sums + row * p.width) = sum(begin, end, 1);
    }
  }
  __syncthreads();
  for (u32 i = 0; i < long_count[0]; ++i) {
    const int row = long_rows[i];
    partials[thread] =
        sum(start_of(p, tile, row) + team, start_of(p, tile, row + 1), kTeams);
    for (int half = kThreads / 2; half >= kLanes; half /= 2) {
      __syncthreads();
      if (thread >= half) continue;
#pragma unroll
      for (int c = 0; c < kVector; ++c)
        partials[thread].at[c] += partials[thread + half].at[c];
    }
    if (team == 0 && inside)
      *(Vector*)(sums + row * p.width) = partials[thread];
    __syncthreads();
  }
}
