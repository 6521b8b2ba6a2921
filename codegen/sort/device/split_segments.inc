// Half a pass of a radix sort in which a block has one chunk of a segment. The
// first launch counts the chunks' digits, and the second moves the elements.

struct Params {
  const Bits* from;
  Bits* to;                // Null in the launch that counts.
  const i64* from_places;  // Null in the first pass.
  i64* to_places;
  i64 (*counts)[kDigits];  // For each block.
  u64 flip;
  u64 pass;
  i64 length;
  i64 chunk;
  i64 chunks;  // In a segment.
};

TA_FN void run(const Params& p, i64 block) {
  const i64 own = block % p.chunks;
  const i64 base = block / p.chunks * p.length;
  const i64 begin = own * p.chunk;
  const i64 end = at_most(begin + p.chunk, p.length);
  if (!p.to) {
    __builtin_memset(p.counts[block], 0, sizeof(*p.counts));
    count_digits<1>(p.from + base + begin, end - begin, p.flip, p.pass,
                    p.counts + block);
    return;
  }
  i64 next[kDigits] = {};
  i64 totals[kDigits] = {};
  for (i64 chunk = 0; chunk < p.chunks; ++chunk) {
    if (chunk == own) __builtin_memcpy(next, totals, sizeof(next));
    const i64* counts = p.counts[block - own + chunk];
    TA_SIMD
    for (int digit = 0; digit < kDigits; ++digit)
      totals[digit] += counts[digit];
  }
  for (i64 digit = 0, sum = 0; digit < kDigits; sum += totals[digit++]) {
    next[digit] += sum;
  }
  distribute(p.from + base, p.from_places ? p.from_places + base : nullptr,
             begin, end, p.flip, p.pass, next, p.to + base,
             kWithPositions ? p.to_places + base : nullptr);
}
