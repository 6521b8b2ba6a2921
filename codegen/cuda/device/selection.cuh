// For the selection schedule.

// helper: clear_keys
// No key is below 0, so it stands for those that are missing.
template <int N>
TA_FN void clear_keys(u64 (&keys)[N]) {
#pragma unroll
  for (int i = 0; i < N; ++i) keys[i] = 0;
}

// helper: Selection
// The greatest keys that a block has seen. CAPACITY is a power of two, and at
// least twice the number kept.
template <int THREADS, int CAPACITY>
struct Selection {
  u64* list;
  u32* count;  // It passes CAPACITY if keys found no room.
  u32 kept;
  u64 bar;

  TA_FN void start(u64* shared, u32 k) {
    list = shared;
    count = (u32*)(shared + CAPACITY);
    kept = k;
    bar = 0;
    if (threadIdx.x == 0) *count = 0;
    __syncthreads();
  }

  TA_FN u32 read_count() const {
    __syncthreads();
    const u32 n = *count;
    __syncthreads();
    return n;
  }

  // A bitonic sort of the first `n`, with at least `kept` after padding.
  TA_FN void sort(u32 n) {
    u32 size = 2;
    while (size < n || size < kept) size *= 2;
    for (u32 i = n + threadIdx.x; i < size; i += THREADS) list[i] = 0;
    __syncthreads();
#pragma unroll 1
    for (u32 run = 2; run <= size; run *= 2) {
#pragma unroll 1
      for (u32 gap = run / 2; gap > 0; gap /= 2) {
#pragma unroll 1
        for (u32 i = threadIdx.x; i < size / 2; i += THREADS) {
          const u32 at = 2 * i - (i & (gap - 1));
          const u64 a = list[at];
          const u64 b = list[at + gap];
          if ((a < b) == ((at & run) == 0)) {
            list[at] = b;
            list[at + gap] = a;
          }
        }
        // With short gaps, each warp keeps to its own runs of 64.
        if (gap > 32 || (gap == 1 && (run > 32 || run == size))) {
          __syncthreads();
        } else {
          __syncwarp();
        }
      }
    }
  }

  template <int N>
  TA_FN void offer(u64 (&keys)[N]) {
    while (true) {
      u32 passing = 0;
#pragma unroll
      for (int i = 0; i < N; ++i) passing += keys[i] > bar;
      if (passing > 0) {
        u32 at = atomicAdd(count, passing);
#pragma unroll
        for (int i = 0; i < N; ++i) {
          if (keys[i] > bar && at < CAPACITY) {
            list[at++] = keys[i];
            keys[i] = 0;
          }
        }
      }
      if (read_count() <= CAPACITY) return;
      sort(CAPACITY);
      bar = list[kept - 1];
      if (threadIdx.x == 0) *count = kept;
      __syncthreads();
    }
  }

  // Raises the bar before any key is kept. The threads' best keys are distinct
  // elements, so nothing below the k-th of those can be among the greatest.
  template <int N>
  TA_FN void survey(const u64 (&keys)[N]) {
    u64 best = 0;
#pragma unroll
    for (int i = 0; i < N; ++i) best = keys[i] > best ? keys[i] : best;
    list[threadIdx.x] = best;
    sort(THREADS);
    bar = list[kept - 1] - (list[kept - 1] > 0);
    __syncthreads();
  }

  TA_FN void finish(u64* results) {
    sort(read_count());
    for (u32 i = threadIdx.x; i < kept; i += THREADS) results[i] = list[i];
  }
};
