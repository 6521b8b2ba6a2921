// A block sorts some whole segments, one after another.

struct Params {
  const Bits* operand;
  Bits* values;    // Or null.
  i64* positions;  // Or null.
  // Each block has room for two segments here, and for one in `spare_places`.
  Bits* spare;
  i64* spare_places;
  u64 flip;
  i64 segments;
  i64 length;
  i64 per_block;
};

// Counts the keys that go before each: quadratic work, but in vectors and with
// no branch to mispredict.
TA_FN void sort_by_rank(const Bits* from, int length, Key flip, Bits* values,
                        i64* positions) {
  constexpr int kLanes = 64 / sizeof(Key);
  using Vector = Key __attribute__((vector_size(64)));
  Key keys[kLongestRanked];
  make_keys(from, length, flip, keys);
  Vector lane;
  for (int l = 0; l < kLanes; ++l) lane[l] = l;
  for (int first = 0; first < length; first += kLanes) {
    const int last = at_most(first + kLanes, length);
    Vector own = {};
    for (int i = first; i < last; ++i) own = lane == i - first ? keys[i] : own;
    Vector rank = {};
    TA_SCALAR
    for (int i = 0; i < first; ++i) rank = keys[i] <= own ? rank + 1 : rank;
    for (int i = first; i < last; ++i) {
      rank = keys[i] < own ? rank + 1 : rank;
      rank += keys[i] == own ? (lane > i - first ? 1 : Vector{}) : 0;
    }
    TA_SCALAR
    for (int i = last; i < length; ++i) rank = keys[i] < own ? rank + 1 : rank;
    for (int i = first; i < last; ++i) {
      if (values) values[rank[i - first]] = from[i];
      if constexpr (kWithPositions) positions[rank[i - first]] = i;
    }
  }
}

// The result is in the first of each pair of buffers.
TA_FN void sort_by_digits(const Bits* from, i64 length, Key flip,
                          Bits* const (&bits)[2], i64* const (&places)[2]) {
  i64 counts[kPasses][kDigits] = {};
  count_digits<kPasses>(from, length, flip, 0, counts);
  // A digit that all keys share needs no pass, but one pass must make the copy.
  u32 passes[kPasses] = {};
  int needed = 0;
  for (u32 pass = 0; pass < kPasses; ++pass) {
    const u32 digit = digit_of(key_of(from[0], flip), pass);
    if (counts[pass][digit] < length) passes[needed++] = pass;
  }
  if (needed == 0) needed = 1;
  const i64* from_places = nullptr;
  for (int i = 0; i < needed; ++i) {
    i64* next = counts[passes[i]];
    for (i64 digit = 0, sum = 0; digit < kDigits; ++digit) {
      const i64 count = next[digit];
      next[digit] = sum;
      sum += count;
    }
    const int side = (needed - 1 - i) % 2;
    distribute(from, from_places, 0, length, flip, passes[i], next, bits[side],
               places[side]);
    from = bits[side];
    from_places = places[side];
  }
}

TA_FN void run(const Params& p, i64 block) {
  const i64 end = at_most((block + 1) * p.per_block, p.segments);
  for (i64 segment = block * p.per_block; segment < end; ++segment) {
    const i64 base = segment * p.length;
    Bits* values = p.values ? p.values + base : nullptr;
    i64* positions = kWithPositions ? p.positions + base : nullptr;
    if (p.length <= kLongestRanked) {
      sort_by_rank(p.operand + base, p.length, p.flip, values, positions);
      continue;
    }
    Bits* spare = p.spare + 2 * block * p.length;
    i64* spare_places =
        kWithPositions ? p.spare_places + block * p.length : nullptr;
    sort_by_digits(p.operand + base, p.length, p.flip,
                   {values ? values : spare + p.length, spare},
                   {positions, spare_places});
  }
}
