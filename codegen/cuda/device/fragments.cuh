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
// A warp stores its 16 rows by COLUMNS, as far as `rows` and `columns` reach. On
// the way through its own shared memory at `at` they become whole lines. If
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
// The first K elements of a row in the order of a stable sort, kept in shared
// memory by the four threads that have the row.
template <int K, bool DESCENDING>
struct Leaders {
  struct alignas(8) Entry {
    float value;
    int position;
  };
  static constexpr int kNone = 0x7fffffff;
  Entry* list;
  float bar;  // NaN lets everything pass.

  TA_FN void start(u32 at) {
    list = in_shared<Entry>(at);
    bar = bits_to_float(0x7fc00000);
    __syncwarp();
    for (int i = threadIdx.x % 4; i < K; i += 4)
      list[i] = {DESCENDING ? bits_to_float(0xff800000) : bar, kNone};
    __syncwarp();
  }

  // For an element that comes after all that the list has seen.
  TA_FN bool may_enter(float x) const {
    return !(DESCENDING ? x <= bar : x >= bar);
  }

  static TA_FN bool precedes(Entry a, Entry b) {
    const bool above = !(a.value <= b.value) && b.value == b.value;
    const bool below = !(b.value <= a.value) && a.value == a.value;
    if (above == below) return a.position < b.position;
    return DESCENDING ? above : below;
  }

  // Bit i of `chosen` stands for element i of the thread's part of row `h`.
  template <int N>
  TA_FN void offer(const float (&x)[N], int h, u32 chosen, int first) {
    if (__ballot_sync(~0U, chosen != 0) == 0) return;
    float own[N / 2];
    if (chosen != 0) {
#pragma unroll
      for (int i = 0; i < N / 2; ++i) own[i] = x[i / 2 * 4 + 2 * h + i % 2];
    }
#pragma unroll 1
    for (int turn = 0; turn < 4; ++turn) {
      for (; threadIdx.x % 4 == turn && chosen != 0; chosen &= chosen - 1) {
        const int i = __ffs(chosen) - 1;
        const Entry entry = {own[i], first + i / 2 * 8 + 2 * turn + i % 2};
        int place = K;
        for (; place > 0 && precedes(entry, list[place - 1]); --place) {
          if (place < K) list[place] = list[place - 1];
        }
        if (place < K) list[place] = entry;
      }
      __syncwarp();
    }
    if (list[K - 1].position != kNone) bar = list[K - 1].value;
    __syncwarp();
  }

  TA_FN void store(float* values, i64* positions) const {
    for (int i = threadIdx.x % 4; i < K; i += 4) {
      if (values != nullptr) values[i] = list[i].value;
      if (positions != nullptr) positions[i] = list[i].position;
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
  return ((x ^ 0x800080) >> by & kept) + (256 - (128 >> by)) * 0x10001 & 0xff00ff;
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
  static TA_FN u32 subtract(u32 a, u32 b) { return fused(b, kOnes | kSigns, a); }
  static TA_FN u32 multiply(u32 a, u32 b) { return fused(a, b, kSigns); }

  // As a bf16, a byte is its value times 2^-133. Below an exponent, it is an f16
  // of 1024 more than its value.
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
