// A merge sort in shared memory. A block has several whole segments. Each is
// padded to `team` threads of kItems keys, and the padding sorts last. kItems
// is odd, so that the threads' own runs start in different banks.

struct Params {
  const Bits* operand;
  Bits* values;    // Or null.
  i64* positions;  // Or null.
  u64 flip;
  u64 segments;
  u64 length;
  u64 team;
  u64 teams;       // In a block.
  u64 reciprocal;  // 2^32 / (team * kItems), rounded up.
};

constexpr u32 kTile = kThreads * kItems;

TA_FN u32 at_most(u32 x, u32 limit) { return x < limit ? x : limit; }

// Undoes key_of. Only a zero or a NaN has to be read again.
TA_FN Bits bits_of(Key key, Key flip, const Bits* original) {
  key ^= flip;
  if constexpr (kInfinityBits != 0) {
    if (key == kZeroKey || key == kNanKey) return *original;
    key = key > kZeroKey ? key - kZeroKey : (kZeroKey - key) | kSignBit;
  }
  return (Bits)key;
}

// Sorts a thread's own run by counting the keys that go before each.
TA_FN void sort_run(Key* keys, u16* places, u32 first_place) {
  Key key[kItems];
  u32 rank[kItems];
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    key[k] = keys[k];
    rank[k] = k;
#pragma unroll
    for (int earlier = 0; earlier < k; ++earlier) {
      if (key[k] < key[earlier]) {
        --rank[k];
        ++rank[earlier];
      }
    }
  }
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    keys[rank[k]] = key[k];
    places[rank[k]] = (u16)(first_place + k);
  }
}

// Merges the runs [begin, middle) and [middle, end) in place, with every thread
// of the block taking part. This one makes the kItems results from slot `own`.
TA_FN void merge_runs(Key* keys, u16* places, u32 begin, u32 middle, u32 end,
                      u32 own) {
  // Finds how far the first run has been used when `own` is reached.
  u32 a = own - at_most(own - begin, end - middle);
  for (u32 high = at_most(own, middle); a < high;) {
    const u32 probe = (a + high) / 2;
    if (keys[probe] <= keys[middle + own - probe - 1]) {
      a = probe + 1;
    } else {
      high = probe;
    }
  }
  u32 b = middle + own - a;
  Key head_a = keys[a];
  Key head_b = keys[b];
  Key key[kItems];
  u16 place[kItems];
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    const bool from_b = b < end && (a >= middle || head_b < head_a);
    const u32 from = from_b ? b : a;
    key[k] = from_b ? head_b : head_a;
    place[k] = places[from];
    const Key next = keys[from + 1];
    if (from_b) {
      ++b;
      head_b = next;
    } else {
      ++a;
      head_a = next;
    }
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    keys[own + k] = key[k];
    places[own + k] = place[k];
  }
}

TA_FN void run(const Params& p) {
  // A merge looks one key past the end of its runs.
  TA_SHARED(Key, keys, kTile + 1);
  TA_SHARED(u16, places, kTile);
  const Key flip = (Key)p.flip;
  const u32 length = (u32)p.length;
  const u32 team = (u32)p.team;
  const u32 span = team * kItems;
  const u64 first_segment = blockIdx.x * p.teams;
  const u64 left = p.segments - first_segment;
  const u32 segments = (u32)(left < p.teams ? left : p.teams);
  const u64 first = first_segment * length;
  const Bits* operand = p.operand + first;
  const auto segment_of = [&](u32 slot) {
    return (u32)((u64)slot * (u32)p.reciprocal >> 32);
  };

  Bits loaded[kItems];
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    const u32 slot = k * kThreads + threadIdx.x;
    const u32 segment = segment_of(slot);
    const u32 i = slot - segment * span;
    const bool real = segment < segments && i < length;
    loaded[k] = real ? operand[segment * length + i] : 0;
  }
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    const u32 slot = k * kThreads + threadIdx.x;
    const bool real = slot - segment_of(slot) * span < length;
    keys[slot] = real ? key_of(loaded[k], flip) : ~(Key)0;
  }
  if (threadIdx.x == 0) keys[kTile] = 0;
  __syncthreads();

  const u32 own = threadIdx.x * kItems;
  const u32 start = segment_of(own) * span;
  const u32 member = (own - start) / kItems;
  const u32 limit = at_most(start + span, kTile);
  sort_run(keys + own, places + own, own - start);
  __syncthreads();
  for (u32 width = 1; width < team; width *= 2) {
    const u32 begin = start + (member & ~(2 * width - 1)) * kItems;
    merge_runs(keys, places, begin, at_most(begin + width * kItems, limit),
               at_most(begin + 2 * width * kItems, limit), own);
    __syncthreads();
  }

#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    const u32 slot = k * kThreads + threadIdx.x;
    const u32 segment = segment_of(slot);
    const u32 i = slot - segment * span;
    if (segment >= segments || i >= length) continue;
    const u32 base = segment * length;
    const u32 place = places[slot];
    if (p.values) {
      p.values[first + base + i] =
          bits_of(keys[slot], flip, operand + base + place);
    }
    if (p.positions) p.positions[first + base + i] = place;
  }
}
