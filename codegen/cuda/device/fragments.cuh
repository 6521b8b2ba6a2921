// Work on values that lie in registers as a product's sums do; see mma.cuh.

// helper: exp_near
// Within 2 + 1.2 |x| units in the last place, and zero below 2^-126.
TA_FN float exp_near(float x) {
  x *= 1.44269504f;
  TA_APPROXIMATE("ex2.approx.ftz.f32", x, exp2);
  return x;
}

// helper: divide_near
// Within two units in the last place, with no branch.
TA_FN float divide_near(float a, float b) {
#ifdef TARRY_EMULATOR
  return a / b;
#else
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#endif
}

// helper: Pair
template <typename T>
struct alignas(2 * sizeof(T)) Pair {
  T at[2];
};

// helper: pack_fragments
// The sums of one product are laid out as the left factor of the next.
template <typename T, int N>
TA_FN void pack_fragments(u32 (&to)[N], const float* from) {
#pragma unroll
  for (int i = 0; i < N; ++i)
    to[i] = narrow_pair((T*)0, from[2 * i], from[2 * i + 1]);
}

// helper: scale_rows
template <int N>
TA_FN void scale_rows(float (&sums)[N], const float* by) {
#pragma unroll
  for (int i = 0; i < N; ++i) sums[i] *= by[i / 2 % 2];
}

// helper: raise_maximum
// Takes a tile's elements into the running maxima of the thread's two rows.
// Gives the `shift` to subtract from them, and the `repair` for earlier sums.
template <int N>
TA_FN void raise_maximum(Max<float>* top, const float (&x)[N], float* shift,
                         float* repair) {
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    Max<float> most[2] = {top[h], {x[2 * h + 1]}};
#pragma unroll
    for (int j = 0; j < N / 4; ++j) {
      most[0].add(x[4 * j + 2 * h]);
      if (j > 0) most[1].add(x[4 * j + 2 * h + 1]);
    }
    most[0].merge(most[1]);
    merge_in_warp<1, 4>(most[0]);
    shift[h] = most[0].value == bits_to_float(0xff800000) ? 0 : most[0].value;
    repair[h] = exp_near(top[h].value - shift[h]);
    top[h] = most[0];
  }
}

// helper: store_fragments
// A warp stores its 16 rows by COLUMNS, as far as `rows` and `columns` reach.
// On the way through its own shared memory at `at` they become whole lines. If
// ALIGNED, each row is whole vectors.
template <int COLUMNS, bool ALIGNED, typename T, typename Register>
TA_FN void store_fragments(T* to, i64 stride, int rows, int columns,
                           const Register* from, u32 at) {
  constexpr int kPitch = 144;
  constexpr int kInLine = 128 / sizeof(T);
  constexpr int kInVector = 16 / sizeof(T);
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int first = 0; first < COLUMNS; first += kInLine) {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kInLine / 2 && first + 2 * i < COLUMNS; i += 2) {
      T* pair = in_shared<T>(at + (lane / 4 + i / 2 % 2 * 8) * kPitch) +
                i / 4 * 8 + lane % 4 * 2;
      const Register* own = from + first / 2 + i;
      if constexpr (sizeof(T) > 1) {
        store_vector<2>(pair, own);
      } else if constexpr (__is_class(T)) {
        *(u16*)pair = narrow_pair(pair, own[0], own[1]);
      } else {
        *(u16*)pair = (u8)own[0] | (u8)own[1] << 8;
      }
    }
    __syncwarp();
    const int end = lesser(columns, COLUMNS) - first;
    if constexpr (ALIGNED) {
      const int column = lane % 8 * kInVector;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int row = 4 * i + lane / 8;
        const Words<4> words =
            *in_shared<Words<4>>(at + row * kPitch + lane % 8 * 16);
        if (row < rows && column < end)
          *(Words<4>*)(to + row * stride + first + column) = words;
      }
    } else {
#pragma unroll 1
      for (int i = lane; i < 16 * kInLine; i += 32) {
        const int row = i / kInLine;
        const int column = i % kInLine;
        if (row < rows && column < end)
          to[row * stride + first + column] =
              in_shared<T>(at + row * kPitch)[column];
      }
    }
  }
}

// helper: Leaders
// The first K elements of a row in the order of a stable sort. The four threads
// that have the row each keep a quarter, as keys that descend: an element's
// rank, its inverted position, and the sign that a zero's rank loses.
template <int K, bool DESCENDING>
struct Leaders {
  static constexpr int kOwn = (K + 3) / 4;
  static constexpr u32 kSign = 0x80000000;
  static constexpr u32 kFlip = DESCENDING ? 0 : ~0U;
  u64 keys[kOwn] = {};
  float bar = bits_to_float(0x7fc00000);  // NaN lets everything pass.

  static TA_FN u64 key_of(float x, u32 position) {
    const u32 bits = float_to_bits(x);
    const u32 rank = x != x ? ~0U : bits > kSign ? 0 - bits : bits | kSign;
    return (u64)(rank ^ kFlip) << 32 | ~position << 1 | bits >> 31;
  }
  static TA_FN float value_of(u64 key) {
    const u32 rank = (u32)(key >> 32) ^ kFlip;
    return bits_to_float((rank < kSign ? kSign - rank : rank - kSign) |
                         (u32)key << 31);
  }

  // For an element that comes after all that have been offered.
  TA_FN bool may_enter(float x) const {
    return !(DESCENDING ? x <= bar : x >= bar);
  }

  // Element i among the COUNT from FIRST on. An index would put them all in
  // memory.
  template <int FIRST, int COUNT>
  static TA_FN float pick(const float* row, int i) {
    if constexpr (COUNT == 1) {
      return row[FIRST / 2 * 4 + FIRST % 2];
    } else {
      const float low = pick<FIRST, COUNT / 2>(row, i);
      const float high = pick<FIRST + COUNT / 2, COUNT / 2>(row, i);
      return i & COUNT / 2 ? high : low;
    }
  }

  // Bit i of `chosen` stands for element i of the thread's part of row `h`. In
  // each round, every row takes in one.
  template <int N>
  TA_FN void offer(const float (&x)[N], int h, u32 chosen, int first) {
    const int lane = threadIdx.x % 32;
    u32 waiting = __ballot_sync(~0U, chosen != 0);
    if (waiting == 0) return;
    do {
      const int i = __ffs(chosen) - 1;
      const u64 own = chosen == 0
                          ? 0
                          : key_of(pick<0, N / 2>(x + 2 * h, i),
                                   first + i / 2 * 8 + lane % 4 * 2 + i % 2);
      const int giver = lane / 4 * 4 + __ffs(waiting >> lane / 4 * 4 | 8) - 1;
      if (lane == giver) chosen &= chosen - 1;
      const u64 key = from_lane(own, giver);
      const u64 before = from_lane(keys[kOwn - 1], lane - 1);
#pragma unroll
      for (int n = kOwn; n-- > 0;) {
        const u64 above = n > 0 ? keys[n - 1] : lane % 4 > 0 ? before : ~0ULL;
        keys[n] = key > above ? above : key > keys[n] ? key : keys[n];
      }
      waiting = __ballot_sync(~0U, chosen != 0);
    } while (waiting != 0);
    const u64 last =
        from_lane(keys[(K - 1) % kOwn], lane / 4 * 4 + (K - 1) / kOwn);
    if (last != 0) bar = value_of(last);
  }

  // Places that no element took get the worst value.
  TA_FN void store(float* values, i64* positions) const {
#pragma unroll
    for (int n = 0; n < kOwn; ++n) {
      const int place = threadIdx.x % 4 * kOwn + n;
      if (place >= K) break;
      const float worst = bits_to_float(DESCENDING ? 0xff800000 : 0x7fc00000);
      if (values != nullptr)
        values[place] = keys[n] == 0 ? worst : value_of(keys[n]);
      if (positions != nullptr) positions[place] = ~(u32)keys[n] >> 1;
    }
  }
};

// helper: load_ahead
// For data that is read once, a little of each line at a time.
template <int N>
TA_FN void load_ahead(u32* to, const void* from) {
#ifndef TARRY_EMULATOR
  if constexpr (N == 4) {
    asm volatile("ld.global.L2::256B.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "l"(from));
    return;
  }
#endif
  load_words<N>(to, from);
}

// helper: spread_bytes
// Two bytes of a word, each in the low half of a 16-bit lane.
TA_FN u32 spread_bytes(u32 word, int low, int high) {
#ifdef TARRY_EMULATOR
  return (word >> 8 * low & 255) | (word >> 8 * high & 255) << 16;
#else
  asm("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "r"(0x4040 | high << 8 | low));
  return word;
#endif
}

// helper: shift_lanes_left shift_lanes_right
TA_FN u32 shift_lanes_left(u32 x, u8 count) {
  return x << lesser<u32>(count, 8) & 0xff00ff;
}
template <bool SIGNED>
TA_FN u32 shift_lanes_right(u32 x, u8 count) {
  const u32 by = lesser<u32>(count, SIGNED ? 7 : 8);
  const u32 kept = (255 >> by) * 0x10001;
  if constexpr (!SIGNED) return x >> by & kept;
  return ((x ^ 0x800080) >> by & kept) + (256 - (128 >> by)) * 0x10001 &
         0xff00ff;
}

// helper: Halves
// Two halves in a word. Each operation rounds once.
template <typename T>
struct Halves {
  static constexpr bool kBrain = T::kExponentBits == 8;
  static constexpr u32 kOnes = kBrain ? 0x3f803f80 : 0x3c003c00;
  static constexpr u32 kSigns = 0x80008000;

  static TA_FN u32 fused(u32 a, u32 b, u32 c) {
#ifdef TARRY_EMULATOR
    const auto lane = [&](int by) {
      return fma(widen(T{(u16)(a >> by)}), widen(T{(u16)(b >> by)}),
                 widen(T{(u16)(c >> by)}));
    };
    return narrow_pair((T*)0, lane(0), lane(16));
#else
    if constexpr (kBrain) {
      asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    } else {
      asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    }
    return a;
#endif
  }
  static TA_FN u32 add(u32 a, u32 b) { return fused(a, kOnes, b); }
  static TA_FN u32 subtract(u32 a, u32 b) {
    return fused(b, kOnes | kSigns, a);
  }
  static TA_FN u32 multiply(u32 a, u32 b) { return fused(a, b, kSigns); }

  // (byte + offset) / 64, in bf16.
  static TA_FN u32 sixty_fourths(u32 lanes, u32 offset) {
    return fused(lanes, 0x7f007f00, multiply(offset, 0x3c803c80));
  }
  static TA_FN u32 times_64(u32 a) { return multiply(a, 0x42804280); }

  // As a bf16, a byte is its value times 2^-133. Below an exponent, it is an
  // f16 of 1024 more than its value.
  template <bool SIGNED>
  static TA_FN u32 of_bytes(u32 lanes) {
    if (SIGNED) lanes ^= 0x800080;
    if constexpr (kBrain) {
      return fused(multiply(lanes, 0x7f007f00), 0x42804280,
                   SIGNED ? 0xc300c300 : 0);
    } else {
      return subtract(lanes | 0x64006400, SIGNED ? 0x64806480 : 0x64006400);
    }
  }
};
