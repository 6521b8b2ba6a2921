// One pass of a radix sort, after Adinets and Merrill's Onesweep: each element
// is read once and written once. A block orders its tile by digit in shared
// memory, and learns from the earlier tiles where each digit's run belongs.
// Slot is the wider of Key and Count.

struct Params {
  const Bits* from;
  Bits* to;                  // Or null.
  const Count* from_places;  // Null in the first pass.
  Count* to_places;          // Null in the last pass, which has `positions`.
  i64* positions;
  const Count* histogram;  // This pass's, in the first segment.
  Count* board;            // [segment, tile, digit], zero at first.
  u64 flip;
  u64 pass;
  u64 length;
  u64 tiles;  // In a segment. If there is one, no histogram or board is used.
};

constexpr u32 kTile = kThreads * kItems;
constexpr int kWarps = kThreads / 32;

// A word on the board has a flag above its number, so it needs no fence.
constexpr Count kOwnCount = (Count)1 << (8 * sizeof(Count) - 2);
constexpr Count kRunEnd = 2 * kOwnCount;

// The lanes whose digit is this one's. Eight votes take less time than the
// match instruction, whose time grows with the number of distinct digits.
TA_FN u32 lanes_with(u32 digit) {
  u32 lanes = ~0U;
#pragma unroll
  for (int bit = 0; bit < 8; ++bit) {
#ifdef TARRY_EMULATOR
    const bool set = (digit >> bit & 1) != 0;
    const u32 votes = __ballot_sync(~0U, set);
    lanes &= set ? votes : ~votes;
#else
    u32 alike;
    asm volatile(
        "{ .reg .pred set;"
        "setp.ne.u32 set, %1, 0;"
        "vote.sync.ballot.b32 %0, set, 0xffffffff;"
        "@!set not.b32 %0, %0; }"
        : "=r"(alike)
        : "r"(digit & 1 << bit));
    lanes &= alike;
#endif
  }
  return lanes;
}

// The sum of `x` over the lower threads. The whole block calls it.
template <typename T>
TA_FN T sum_below(T x, T* totals) {
  T sum = x;
#pragma unroll
  for (u32 by = 1; by < 32; by *= 2) {
    T below = __shfl_up_sync(~0U, (u32)sum, by);
    if constexpr (sizeof(T) == 8) {
      below |= (T)__shfl_up_sync(~0U, (u32)(sum >> 32), by) << 32;
    }
    if (threadIdx.x % 32 >= by) sum += below;
  }
  if (threadIdx.x % 32 == 31) totals[threadIdx.x / 32] = sum;
  __syncthreads();
#pragma unroll
  for (u32 warp = 0; warp + 1 < kDigits / 32; ++warp) {
    if (warp < threadIdx.x / 32) sum += totals[warp];
  }
  return sum - x;
}

// Where the tiles before `tile` leave off, for the digit whose own word is at
// `own`. The first tile only ever posts a kRunEnd. Tiles wait only for blocks
// with lower numbers, which the hardware starts first.
TA_FN Count earlier_tiles_end(const volatile Count* own, u32 tile) {
  constexpr u32 kAtOnce = 4;  // Reads in flight, which hides their latency.
  for (Count sum = 0;; own -= kAtOnce * kDigits, tile -= kAtOnce) {
    Count word[kAtOnce];
#pragma unroll
    for (u32 i = 0; i < kAtOnce; ++i) {
      word[i] = i < tile ? *(own - (i + 1) * kDigits) : 0;
    }
#pragma unroll
    for (u32 i = 0; i < kAtOnce; ++i) {
      while (word[i] == 0) {
        __nanosleep(20);
        word[i] = *(own - (i + 1) * kDigits);
      }
      sum += word[i] & (kOwnCount - 1);
      if (word[i] >= kRunEnd) return sum;
    }
  }
}

TA_FN void run(const Params& p) {
  TA_SHARED(Slot, staged, kTile);
  TA_SHARED(u16, counts, kWarps * kDigits);
  TA_SHARED(Count, shifts, kDigits);  // From a slot to its place in `to`.
  TA_SHARED(u32, tile_totals, kWarps);
  TA_SHARED(Count, segment_totals, kWarps);
  const Key flip = (Key)p.flip;
  const u32 pass = (u32)p.pass;
  const u32 lane = threadIdx.x % 32;
  const u64 segment = blockIdx.x / (u32)p.tiles;
  const u32 tile = blockIdx.x % (u32)p.tiles;
  const u64 base = segment * p.length;
  const Count first = (Count)tile * kTile;
  const Count left = (Count)p.length - first;
  const u32 size = left < kTile ? (u32)left : kTile;

  // A warp has a contiguous part of the tile. Padding has the last digit, and
  // so takes the last slots.
  const u32 own = threadIdx.x / 32 * 32 * kItems + lane;
  const int own_left = (int)size - (int)own;
  const Bits* from = p.from + base + first + own;
  const Bits padding = kInfinityBits == 0
                           ? ~flip
                           : (flip == 0 ? kNanKey : kSignBit | kInfinityBits);
  Key item[kItems];
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    item[k] = 32 * k < own_left ? from[32 * k] : padding;
  }

  // Ranks each item among those of its warp with the same digit.
  u16* own_counts = counts + threadIdx.x / 32 * kDigits;
#pragma unroll
  for (int i = 0; i < kDigits; i += 32) own_counts[i + lane] = 0;
  __syncwarp();
  u32 rank[kItems];  // Above the digit at first, and later the item's slot.
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    const u32 digit = digit_of(key_of(item[k], flip), pass);
    const u32 lanes = lanes_with(digit);
    const u32 through = own_counts[digit] + __popc(lanes << (31 - lane));
    __syncwarp();
    if (lanes >> lane == 1) own_counts[digit] = (u16)through;
    __syncwarp();
    rank[k] = (through - 1) * kDigits + digit;
  }
  __syncthreads();

  // Each of the first threads looks after one digit.
  const bool has_digit = threadIdx.x < kDigits;
  const bool posts = has_digit && tile + 1 < p.tiles;
  const u64 own_word = (u64)blockIdx.x * kDigits + threadIdx.x;
  volatile Count* board = p.board;
  u32 count = 0;
  if (has_digit) {
#pragma unroll
    for (int w = 0; w < kWarps; ++w) count += counts[w * kDigits + threadIdx.x];
  }
  if (posts && tile > 0) board[own_word] = kOwnCount | count;
  const u32 first_slot = sum_below(count, tile_totals);
  if (has_digit) {
    u32 slot = first_slot;
#pragma unroll
    for (int w = 0; w < kWarps; ++w) {
      const u32 in_warp = counts[w * kDigits + threadIdx.x];
      counts[w * kDigits + threadIdx.x] = (u16)slot;
      slot += in_warp;
    }
  }
  Count start = first_slot;
  if (tile == 0 && p.tiles > 1) {
    const Count* histogram = p.histogram + segment * kPasses * kDigits;
    start = sum_below(has_digit ? histogram[threadIdx.x] : 0, segment_totals);
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    rank[k] = rank[k] / kDigits + own_counts[rank[k] % kDigits];
    staged[rank[k]] = item[k];
  }
  Count place[kItems];
  if constexpr (kWithPositions) {
#pragma unroll
    for (int k = 0; k < kItems; ++k) {
      place[k] = first + own + 32 * k;
      if (p.from_places && 32 * k < own_left) {
        place[k] = (p.from_places + base + first + own)[32 * k];
      }
    }
  }
  if (has_digit) {
    if (tile > 0) start = earlier_tiles_end(board + own_word, tile);
    if (posts) board[own_word] = kRunEnd | (start + count);
    shifts[threadIdx.x] = start - first_slot;
  }
  __syncthreads();

  Count destination[kItems];
#pragma unroll
  for (int k = 0; k < kItems; ++k) {
    const u32 slot = k * kThreads + threadIdx.x;
    const Key bits = (Key)staged[slot];
    destination[k] = shifts[digit_of(key_of(bits, flip), pass)] + slot;
    if (slot < size && (!kWithPositions || p.to)) {
      (p.to + base)[destination[k]] = (Bits)bits;
    }
  }
  if constexpr (kWithPositions) {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kItems; ++k) staged[rank[k]] = place[k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kItems; ++k) {
      const u32 slot = k * kThreads + threadIdx.x;
      if (slot >= size) break;
      if (p.to_places) {
        (p.to_places + base)[destination[k]] = (Count)staged[slot];
      } else {
        (p.positions + base)[destination[k]] = (i64)staged[slot];
      }
    }
  }
}
