// What the CPU's radix sorts share. Keys are made a strip at a time, in a loop
// that vectorises, which leaves the scalar loops little to do.

constexpr i64 kStrip = 256;

TA_FN i64 at_most(i64 x, i64 limit) { return x < limit ? x : limit; }

TA_FN void make_keys(const Bits* bits, i64 size, Key flip, Key* keys) {
  TA_SIMD
  for (i64 i = 0; i < size; ++i) keys[i] = key_of(bits[i], flip);
}

// Adds to counts[i] the digits of pass `first_pass` + i.
template <int PASSES>
TA_FN void count_digits(const Bits* bits, i64 size, Key flip, u32 first_pass,
                        i64 (*counts)[kDigits]) {
  for (i64 first = 0; first < size; first += kStrip) {
    const i64 n = at_most(size - first, kStrip);
    Key keys[kStrip];
    make_keys(bits + first, n, flip, keys);
    for (i64 i = 0; i < n; ++i) {
      const Key key = keys[i] >> 8 * first_pass;
#pragma GCC unroll 8
      for (int pass = 0; pass < PASSES; ++pass) {
        ++counts[pass][digit_of(key, pass)];
      }
    }
  }
}

// Moves elements [begin, end) of a segment, each to the place that `next` has
// for its digit. With no `from_places`, the elements are in their first order.
TA_FN void distribute(const Bits* from, const i64* from_places, i64 begin,
                      i64 end, Key flip, u32 pass, i64* next, Bits* to,
                      i64* to_places) {
  // The hardware's prefetcher cannot follow a stream for each digit.
  constexpr u64 kAheadBytes = 64;
  for (i64 first = begin; first < end; first += kStrip) {
    const i64 n = at_most(end - first, kStrip);
    u32 digits[kStrip];
    TA_SIMD
    for (i64 i = 0; i < n; ++i) {
      digits[i] = digit_of(key_of(from[first + i], flip), pass);
    }
    TA_SCALAR
    for (i64 i = first; i < first + n; ++i) {
      const i64 at = next[digits[i - first]]++;
      to[at] = from[i];
      __builtin_prefetch((void*)((u64)(to + at) + kAheadBytes), 1);
      if constexpr (kWithPositions) {
        to_places[at] = from_places ? from_places[i] : i;
        __builtin_prefetch((void*)((u64)(to_places + at) + kAheadBytes), 1);
      }
    }
  }
}
