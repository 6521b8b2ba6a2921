// A one-pass scan. Threads are laid out as in team.cuh, and a State is one of
// the plain combiners, which hold just a `value`.

// helper: continued
template <typename State, typename T>
TA_FN T continued(State before, T x) {
  before.add(x);
  return before.value;
}

// helper: scan_tile
// Scans a team's tile in place, and returns its total. A warp's part of the
// tile is contiguous: its CHUNKS rounds come in order, in each its threads, and
// in each thread its LANES.
template <int ACROSS, int TEAM, typename State, typename T, int CHUNKS,
          int LANES>
TA_FN State scan_tile(T (&x)[CHUNKS][LANES], State identity, State* slots) {
  constexpr int kInWarp = TEAM < 32 / ACROSS ? TEAM : 32 / ACROSS;
  constexpr int kWarps = TEAM / kInWarp;
  const u32 lane = threadIdx.x % 32;
  const u32 y = lane / ACROSS % kInWarp;
  const u32 last_lane = lane + (kInWarp - 1 - y) * ACROSS;
  const auto from_below = [](State state, int by) {
    return shuffled(state, [by](u32 word) {
      return __shfl_up_sync(~0U, word, by * ACROSS);
    });
  };
  State before[CHUNKS];
  State total = identity;
#pragma unroll
  for (int k = 0; k < CHUNKS; ++k) {
    State running = {x[k][0]};
#pragma unroll
    for (int l = 1; l < LANES; ++l) {
      running.add(x[k][l]);
      x[k][l] = running.value;
    }
    before[k] = total;
    if constexpr (kInWarp > 1) {
#pragma unroll
      for (int by = 1; by < kInWarp; by *= 2) {
        const State below = from_below(running, by);
        if (y >= by) running.merge(below);
      }
      const State below = from_below(running, 1);
      if (y > 0) before[k].merge(below);
      running = shuffled(
          running, [=](u32 word) { return __shfl_sync(~0U, word, last_lane); });
    }
    total.merge(running);
  }
  State earlier_warps = identity;
  if constexpr (kWarps > 1) {
    const u32 warp = threadIdx.x / 32;
    if (lane < ACROSS) slots[warp * ACROSS + lane] = total;
    __syncthreads();
    slots += warp / kWarps * kWarps * ACROSS + lane % ACROSS;
    total = identity;
#pragma unroll
    for (int w = 0; w < kWarps; ++w) {
      if (w == warp % kWarps) earlier_warps = total;
      total.merge(slots[w * ACROSS]);
    }
  }
#pragma unroll
  for (int k = 0; k < CHUNKS; ++k) {
    before[k].merge(earlier_warps);
#pragma unroll
    for (int l = 0; l < LANES; ++l) x[k][l] = continued(before[k], x[k][l]);
  }
  return total;
}

// helper: look_back
// Each 32 bits of a total share a 64-bit word with their own "ready" flag, so
// they need no fence.
template <typename State>
TA_FN void publish(volatile u64* board, const State& total) {
  StateWords<State> words = {};
  words.state = total;
  for (int i = 0; i < words.kCount; ++i) board[i] = words.at[i] | 1ULL << 32;
}

template <typename State>
TA_FN State await(const volatile u64* board) {
  StateWords<State> words;
  for (int i = 0; i < words.kCount; ++i) {
    u64 word;
    while ((word = board[i]) == 0) __nanosleep(100);
    words.at[i] = (u32)word;
  }
  return words.state;
}

// The total of the tiles before `tile`. The zeroed `board` holds a tree of
// totals with TEAM children to a node, level by level. A tile reads its elder
// siblings on each level, and a youngest child writes its parent. So the order
// of additions is fixed, and no chain of waits is longer than the tree is high.
// Tiles wait only for blocks with lower numbers, which the hardware starts
// first. `slots` has twice the entries that merge_in_block needs.
template <int ACROSS, int TEAM, typename State>
TA_FN State look_back(State total, State identity, u32 tile, u32 tiles,
                      u64* board, State* slots) {
  constexpr int kWords = StateWords<State>::kCount;
  constexpr int kSlots = TEAM * ACROSS / 32 * ACROSS;
  const u32 y = threadIdx.x / ACROSS;
  board += threadIdx.x % ACROSS * kWords;
  State before = identity;
  bool youngest = true;
  for (int level = 0; tiles > 1; ++level) {
    if (youngest && y == 0) publish(board + tile * ACROSS * kWords, total);
    const u32 elders = tile % TEAM;
    State sum = identity;
    if (y < elders) {
      sum = await<State>(board + (tile - elders + y) * ACROSS * kWords);
    }
    merge_in_block<ACROSS, TEAM>(sum, slots + level % 2 * kSlots);
    before.merge(sum);
    total.merge(sum);
    youngest = youngest && elders == TEAM - 1;
    board += (u64)tiles * ACROSS * kWords;
    tile /= TEAM;
    tiles = (tiles + TEAM - 1) / TEAM;
  }
  return before;
}
