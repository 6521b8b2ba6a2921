// Moving elements between memory and a kernel's local arrays.

// helper: prefetch
// Asks for n elements, `ahead` of those at `from`. They need not exist.
template <typename T>
TA_FN void prefetch(const T* from, i64 ahead, i64 n) {
  const u64 first = (u64)from + ahead * sizeof(T);
  for (i64 i = 0; i < n * (i64)sizeof(T); i += 64)
    __builtin_prefetch((const void*)(first + i), 0, 2);
}

// helper: transpose
template <int kBytes>
struct Word;
template <>
struct Word<1> {
  typedef u8 Four __attribute__((vector_size(4)));
};
template <>
struct Word<2> {
  typedef u16 Four __attribute__((vector_size(8)));
};
template <>
struct Word<4> {
  typedef u32 Four __attribute__((vector_size(16)));
};
template <>
struct Word<8> {
  typedef u64 Four __attribute__((vector_size(32)));
};

// to[c][r] = from[r * stride + c] for r < rows and c < columns.
template <typename T, int kWidth>
__attribute__((noinline)) void transpose(T (*to)[kWidth], const T* from,
                                         i64 stride, i64 rows, i64 columns) {
  using Four = typename Word<sizeof(T)>::Four;
  const i64 whole_rows = rows & ~3, whole_columns = columns & ~3;
  for (i64 r = 0; r < whole_rows; r += 4) {
    for (i64 i = r + 8; i < r + 12 && i < rows; ++i)
      prefetch(from, i * stride, columns);
    for (i64 c = 0; c < whole_columns; c += 4) {
      Four v[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i)
        __builtin_memcpy(&v[i], from + (r + i) * stride + c, sizeof(Four));
      const Four a = __builtin_shufflevector(v[0], v[1], 0, 4, 1, 5);
      const Four b = __builtin_shufflevector(v[0], v[1], 2, 6, 3, 7);
      const Four d = __builtin_shufflevector(v[2], v[3], 0, 4, 1, 5);
      const Four e = __builtin_shufflevector(v[2], v[3], 2, 6, 3, 7);
      v[0] = __builtin_shufflevector(a, d, 0, 1, 4, 5);
      v[1] = __builtin_shufflevector(a, d, 2, 3, 6, 7);
      v[2] = __builtin_shufflevector(b, e, 0, 1, 4, 5);
      v[3] = __builtin_shufflevector(b, e, 2, 3, 6, 7);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i)
        __builtin_memcpy(&to[c + i][r], &v[i], sizeof(Four));
    }
  }
  for (i64 r = 0; r < rows; ++r) {
    for (i64 c = r < whole_rows ? whole_columns : 0; c < columns; ++c)
      to[c][r] = from[r * stride + c];
  }
}

// helper: stream_out end_streams
// Copies past the cache, which saves reading the lines that are to be replaced.
// Other threads see the result after `end_streams`.
#ifdef __x86_64__
#if defined(__AVX512F__)
typedef i64 Chunk __attribute__((vector_size(64)));
#define TA_STREAM "vmovntdq %1, %0"
#elif defined(__AVX__)
typedef i64 Chunk __attribute__((vector_size(32)));
#define TA_STREAM "vmovntdq %1, %0"
#else
typedef i64 Chunk __attribute__((vector_size(16)));
#define TA_STREAM "movntdq %1, %0"
#endif
__attribute__((noinline)) void copy_bytes(u8* to, const u8* from, i64 bytes) {
  __builtin_memcpy(to, from, bytes);
}
TA_FN void stream_out(void* target, const void* source, i64 bytes) {
  u8* const to = (u8*)target;
  const u8* const from = (const u8*)source;
  i64 done = -(u64)to & 63;
  if (done > bytes) done = 0;
  if (done > 0) copy_bytes(to, from, done);
  for (; done + 64 <= bytes; done += 64) {
#pragma GCC unroll 4
    for (int i = 0; i < 64; i += sizeof(Chunk)) {
      Chunk chunk;
      __builtin_memcpy(&chunk, from + done + i, sizeof chunk);
      asm volatile(TA_STREAM : "=m"(*(Chunk*)(to + done + i)) : "v"(chunk));
    }
  }
  if (done < bytes) copy_bytes(to + done, from + done, bytes - done);
}
TA_FN void end_streams() { asm volatile("sfence" ::: "memory"); }
#else
TA_FN void stream_out(void* to, const void* from, i64 bytes) {
  if (bytes > 0) __builtin_memcpy(to, from, bytes);
}
TA_FN void end_streams() {}
#endif
