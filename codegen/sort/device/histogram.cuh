// Counts every pass's digits at once. A block takes one chunk of a segment.

struct Params {
  const Bits* operand;
  Count* histograms;  // [segment, pass, digit], zero at first.
  u64 flip;
  u64 length;
  u64 chunk;
  u64 chunks;  // In a segment.
};

TA_FN void run(const Params& p) {
  TA_SHARED(u32, counts, kPasses * kDigits);
  for (u32 i = threadIdx.x; i < kPasses * kDigits; i += kThreads) counts[i] = 0;
  __syncthreads();
  const u64 segment = blockIdx.x / (u32)p.chunks;
  const u64 first = blockIdx.x % (u32)p.chunks * p.chunk;
  const u64 left = p.length - first;
  const u32 size = (u32)(left < p.chunk ? left : p.chunk);
  const Bits* operand = p.operand + segment * p.length + first;
  for (u32 i = threadIdx.x; i < size; i += kItems * kThreads) {
    Bits loaded[kItems];
#pragma unroll
    for (int k = 0; k < kItems; ++k) {
      loaded[k] = i + k * kThreads < size ? operand[i + k * kThreads] : 0;
    }
#pragma unroll
    for (int k = 0; k < kItems; ++k) {
      if (i + k * kThreads >= size) break;
      const Key key = key_of(loaded[k], (Key)p.flip);
#pragma unroll
      for (int pass = 0; pass < kPasses; ++pass) {
        atomicAdd(&counts[pass * kDigits + digit_of(key, pass)], 1U);
      }
    }
  }
  __syncthreads();
  Count* histograms = p.histograms + segment * kPasses * kDigits;
  for (u32 i = threadIdx.x; i < kPasses * kDigits; i += kThreads) {
    if (counts[i] != 0) atomicAdd(histograms + i, (Count)counts[i]);
  }
}
