// A sparse matrix by a vector. Threads take the tile's entries in turn,
// whatever rows they are in, and leave the products in shared memory. Then as
// many threads as can be spared add up each row.

constexpr int kEach = kTileSize / kThreads;

// The gaps keep rows of equal length out of each other's banks.
TA_FN int slot(int entry) { return entry + entry / 32; }

TA_FN void run(const Params& p) {
  TA_SHARED(T, products, kTileSize + kTileSize / 32);
  const int thread = threadIdx.x;
  const Stretch tile = p.tiles[blockIdx.x];
  const int count = tile.end - tile.first;
  const int rows = rows_of(tile);
  i32 columns[kEach];
  T values[kEach];
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
    const int entry = i * kThreads + thread;
    // These stream past, and leave the caches to the vector.
    columns[i] = entry < count ? __ldcs(p.columns + tile.first + entry) : 0;
    values[i] = entry < count ? __ldcs(p.values + tile.first + entry) : 0;
  }
  // The logarithm of the threads for each row.
  int spread = 0;
  while (spread < 5 && rows << (spread + 1) <= kThreads) ++spread;
  const int lane = thread & ((1 << spread) - 1);
  int row = thread >> spread;
  int begin = start_of(p, tile, row);
  int end = start_of(p, tile, row + 1);
#pragma unroll
  for (int i = 0; i < kEach; ++i) values[i] *= p.dense[columns[i]];
#pragma unroll
  for (int i = 0; i < kEach; ++i)
    products[slot(i * kThreads + thread)] = values[i];
  __syncthreads();
  T* const sums = sums_of(p, tile);
  for (int done = 0; done < rows; done += kThreads, row += kThreads) {
    const int next_begin = start_of(p, tile, row + kThreads);
    const int next_end = start_of(p, tile, row + kThreads + 1);
    T total = 0;
    for (int j = begin + lane; j < end; j += 1 << spread)
      total += products[slot(j)];
    for (int step = 0; step < spread; ++step)
      total += from_lane(total, thread ^ 1 << step);
    if (lane == 0 && row < rows) sums[row] = total;
    begin = next_begin;
    end = next_end;
  }
}
