// Merging the states of the threads that share a row, always in one fixed
// order.
//
// Thread (x, y) of a block is number y * ACROSS + x. The TEAM threads with
// equal x and consecutive y share a row. Both counts are powers of two, and
// ACROSS is at most 32. Every thread of the block must make each call, and gets
// the result.

// helper: StateWords
template <typename State>
union StateWords {
  static constexpr int kCount = (sizeof(State) + 3) / 4;
  u32 at[kCount];
  State state;
};

// helper: shuffled
template <typename State, typename Shuffle>
TA_FN State shuffled(const State& state, Shuffle shuffle) {
  StateWords<State> words = {};
  words.state = state;
#pragma unroll
  for (int i = 0; i < words.kCount; ++i) words.at[i] = shuffle(words.at[i]);
  return words.state;
}

// helper: from_lane
template <typename T>
TA_FN T from_lane(T x, int lane) {
  return shuffled(
      x, [lane](u32 word) { return __shfl_sync(~0U, word, lane & 31); });
}

// helper: merge_in_warp
template <int ACROSS, int TEAM, typename State>
TA_FN void merge_in_warp(State& state) {
// Large states belong to streamed rows, where merging is a small part of the
// time.
#pragma unroll(sizeof(State) <= 32 ? 5 : 1)
  for (int step = ACROSS; step < ACROSS * TEAM && step < 32; step *= 2) {
    state.merge(shuffled(
        state, [step](u32 word) { return __shfl_xor_sync(~0U, word, step); }));
  }
}

// helper: merge_slots
// Replaces `state` by the merge of slots[i * ACROSS + x] for i below COUNT.
template <int ACROSS, int COUNT, typename State>
TA_FN void merge_slots(State& state, const State* slots) {
  // COUNT is at most 32, and need not be a power of two.
  constexpr int kSmeared =
      COUNT | COUNT / 2 | COUNT / 4 | COUNT / 8 | COUNT / 16;
  constexpr int kWhole = kSmeared - kSmeared / 2;
  constexpr int kAtOnce = kWhole < 32 / ACROSS ? kWhole : 32 / ACROSS;
  const int own = threadIdx.x % (kAtOnce * ACROSS);
  state = slots[own];
#pragma unroll(sizeof(State) <= 32 ? 8 : 1)
  for (int i = kAtOnce; i < COUNT; i += kAtOnce) {
    if (i + kAtOnce <= COUNT || i + own / ACROSS < COUNT) {
      state.merge(slots[own + i * ACROSS]);
    }
  }
  merge_in_warp<ACROSS, kAtOnce>(state);
}

// helper: merge_in_block
// `slots` has ACROSS entries for each warp of the block.
template <int ACROSS, int TEAM, typename State>
TA_FN void merge_in_block(State& state, State* slots) {
  merge_in_warp<ACROSS, TEAM>(state);
  constexpr int kWarps = ACROSS * TEAM / 32;
  if constexpr (kWarps > 1) {
    const u32 warp = threadIdx.x / 32;
    const u32 lane = threadIdx.x % 32;
    if (lane < ACROSS) slots[warp * ACROSS + lane] = state;
    __syncthreads();
    merge_slots<ACROSS, kWarps>(state, slots + warp / kWarps * kWarps * ACROSS);
  }
}

// helper: cluster_arrive cluster_wait cluster_sync cluster_peer
#ifndef TARRY_EMULATOR
TA_FN void cluster_arrive() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
TA_FN void cluster_wait() {
  asm volatile("barrier.cluster.wait;" ::: "memory");
}
TA_FN void cluster_sync() {
  asm volatile("barrier.cluster.arrive;" ::: "memory");
  cluster_wait();
}
template <typename T>
TA_FN T* cluster_peer(T* shared, u32 rank) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(rank));
  return shared;
}
#endif

// helper: merge_in_cluster
// Follows merge_in_block. Each block writes its state into every block's
// `slots`, so no block reads from one that may have exited.
template <int ACROSS, int TEAM, int CLUSTER, typename State>
TA_FN void merge_in_cluster(State& state, State* slots, u32 rank) {
  State* slot = slots + rank * ACROSS + threadIdx.x % ACROSS;
  for (u32 peer = threadIdx.x / ACROSS; peer < CLUSTER; peer += TEAM) {
    *cluster_peer(slot, peer) = state;
  }
  cluster_sync();
  merge_slots<ACROSS, CLUSTER>(state, slots);
}

// helper: merge_in_grid
// Follows merge_in_block. Each of the `splits` blocks that share these rows
// leaves its state in `partials`, and the last to do so merges them all and
// returns true. The counter wraps back to zero by itself.
template <int ACROSS, int TEAM, typename State>
TA_FN bool merge_in_grid(State& state, State* slots, State* partials,
                         u32* counter, u32 split, u32 splits) {
  TA_SHARED(u32, arrived, 1);
  if (splits == 1) return true;
  partials += threadIdx.x % ACROSS;
  if (threadIdx.x < ACROSS) {
    partials[split * ACROSS] = state;
    __threadfence();
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    arrived[0] = atomicInc(counter, splits - 1);
    __threadfence();
  }
  __syncthreads();
  if (arrived[0] != splits - 1) return false;
  state.reset();
#pragma unroll(sizeof(State) <= 16 ? 4 : 1)
  for (u32 i = threadIdx.x / ACROSS; i < splits; i += TEAM) {
    state.merge(partials[i * ACROSS]);
  }
  merge_in_block<ACROSS, TEAM>(state, slots);
  return true;
}

// helper: grid_sync
// A barrier of a whole cooperative grid. Each flips the top bit of `counter`,
// which the thread follows in `sense`.
TA_FN void grid_sync(u32* counter, u32& sense) {
  sense ^= 1U << 31;
#ifdef TARRY_EMULATOR
  cluster_sync();
#else
  __syncthreads();
  if (threadIdx.x == 0) {
    const u32 share = blockIdx.x == 0 ? (1U << 31) - (gridDim.x - 1) : 1;
    asm volatile("red.release.gpu.add.u32 [%0], %1;" ::"l"(counter), "r"(share)
                 : "memory");
    u32 seen;
    do {
      asm volatile("ld.acquire.gpu.u32 %0, [%1];"
                   : "=r"(seen)
                   : "l"(counter)
                   : "memory");
    } while ((seen ^ sense) >> 31 != 0);
  }
  __syncthreads();
#endif
}

// helper: leave_grid
// Leaves the counter at zero.
TA_FN void leave_grid(u32* counter, u32 sense) {
  if (sense != 0) grid_sync(counter, sense);
}

// helper: merge_partials
// Each warp merges the states of all COUNT blocks into an empty one.
template <int COUNT, typename State>
TA_FN void merge_partials(State& state, const State* partials) {
  const State empty = state;
  State own[(COUNT + 31) / 32];
#pragma unroll
  for (int i = 0; i * 32 < COUNT; ++i) {
    const int at = i * 32 + threadIdx.x % 32;
    own[i] = at < COUNT ? partials[at] : empty;
  }
#pragma unroll
  for (int i = 0; i * 32 < COUNT; ++i) state.merge(own[i]);
  merge_in_warp<1, 32>(state);
}
