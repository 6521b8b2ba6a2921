// Wide loads and stores, and copies between global and shared memory.

// helper: Words
template <int N>
struct alignas(4 * N) Words {
  u32 at[N];
};

// helper: load_words
// Narrow elements stay packed until `element` reads them, so that loads in
// flight take few registers and nothing waits for one before the next is
// issued.
template <int N>
TA_FN void load_words(u32* to, const void* from) {
  const Words<N> words = *(const Words<N>*)from;
#pragma unroll
  for (int i = 0; i < N; ++i) to[i] = words.at[i];
}

// helper: load_straddling
// Loads 16 bytes from any address, reading up to 16 more on either side.
template <typename T>
TA_FN void load_straddling(u32* to, const T* from) {
  const u32 skip = (u64)from % 16;
  u32 words[8];
  load_words<4>(words, (const char*)from - skip);
  load_words<4>(words + 4, (const char*)from - skip + 16);
#pragma unroll
  for (int i = 0; i < 6; ++i) words[i] = skip & 8 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 5; ++i) words[i] = skip & 4 ? words[i + 1] : words[i];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    to[i] = ((u64)words[i + 1] << 32 | words[i]) >>
            (sizeof(T) < 4 ? skip % 4 * 8 : 0);
  }
}

// helper: element
template <typename T>
TA_FN T element(const u32* words, int i) {
  if constexpr (sizeof(T) < 4) {
    constexpr int kInWord = 4 / sizeof(T);
    const u32 bits = words[i / kInWord] >> (i % kInWord * 8 * sizeof(T));
    if constexpr (__is_class(T)) {
      return {(decltype(T::bits))bits};
    } else {
      return (T)bits;
    }
  } else if constexpr (sizeof(T) == 4) {
    return (T)0.5 != 0 ? (T)bits_to_float(words[i]) : (T)words[i];
  } else {
    const u64 bits = words[2 * i] | (u64)words[2 * i + 1] << 32;
    return (T)0.5 != 0 ? (T)bits_to_double(bits) : (T)bits;
  }
}

// helper: e4m3
#if __CUDA_ARCH__ >= 890
TA_FN float widen(e4m3 x) {
  float wide;
  asm("{.reg .b32 pair; .reg .b16 low, high; cvt.rn.f16x2.e4m3x2 pair, %1;"
      "mov.b32 {low, high}, pair; cvt.f32.f16 %0, low;}"
      : "=f"(wide)
      : "h"((u16)x.bits));
  return wide;
}
#endif

TA_FN u32 narrow_pair(const e4m3*, float low, float high) {
#if __CUDA_ARCH__ >= 890
  u16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;"
      : "=h"(pair)
      : "f"(high), "f"(low));
  return pair;
#else
  return to_e4m3(low).bits | to_e4m3(high).bits << 8;
#endif
}

// The instruction would turn infinity into the largest number.
TA_FN u32 narrow_pair(const e5m2*, float low, float high) {
  return to_e5m2(low).bits | to_e5m2(high).bits << 8;
}

// helper: store_vector
// Stores N registers as N elements, which fill whole words.
template <int N, typename T, typename Register>
TA_FN void store_vector(T* to, const Register* from) {
  constexpr int kWords = N * sizeof(T) / 4;
  Words<kWords> words = {};
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if constexpr (__is_class(T)) {
      if (i % 2 == 0) {
        words.at[i * sizeof(T) / 4] |= narrow_pair(to, from[i], from[i + 1])
                                       << (i * sizeof(T) % 4 * 8);
      }
    } else if constexpr (sizeof(T) < 4) {
      constexpr int kBits = 8 * sizeof(T);
      words.at[i * kBits / 32] |= ((u32)from[i] & ((1U << kBits) - 1))
                                  << (i * kBits % 32);
    } else {
      union {
        T value;
        u32 at[sizeof(T) / 4];
      } cast = {from[i]};
      words.at[i * kWords / N] = cast.at[0];
      if constexpr (sizeof(T) == 8) words.at[2 * i + 1] = cast.at[1];
    }
  }
  *(Words<kWords>*)to = words;
}

// helper: prefetch
TA_FN void prefetch(const void* address) {
#ifndef TARRY_EMULATOR
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// helper: start_copy
// Copies 16 bytes to shared memory, taking no register while they are in
// flight.
TA_FN void start_copy(void* shared, const void* global) {
#if __CUDA_ARCH__ >= 800 && !defined(TARRY_EMULATOR)
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                   (u32)__cvta_generic_to_shared(shared)),
               "l"(global)
               : "memory");
#else
  *(Words<4>*)shared = *(const Words<4>*)global;
#endif
}

// helper: finish_copies
// Waits for this thread's copies.
TA_FN void finish_copies() {
#if __CUDA_ARCH__ >= 800 && !defined(TARRY_EMULATOR)
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// helper: copy_in copy_out
// A whole block copies `count` elements, at most CAPACITY, between addresses
// that are aligned to 16 bytes.
template <int THREADS, int CAPACITY, typename T, typename CopyVector>
TA_FN void copy_span(T* to, const T* from, int count, CopyVector copy_vector) {
  constexpr int kLanes = 16 / sizeof(T);
#pragma unroll
  for (int first = 0; first < CAPACITY; first += THREADS * kLanes) {
    const int i = first + threadIdx.x * kLanes;
    if (i + kLanes <= count) copy_vector(to + i, from + i);
  }
  const int last = count / kLanes * kLanes + threadIdx.x;
  if (last < count) to[last] = from[last];
}

// helper: copy_in
template <int THREADS, int CAPACITY, typename T>
TA_FN void copy_in(T* shared, const T* global, int count) {
  copy_span<THREADS, CAPACITY>(shared, global, count, [](T* to, const T* from) {
    start_copy(to, from);
  });
}

// helper: copy_out
template <int THREADS, int CAPACITY, typename T>
TA_FN void copy_out(T* global, const T* shared, int count) {
  copy_span<THREADS, CAPACITY>(global, shared, count, [](T* to, const T* from) {
    *(Words<4>*)to = *(const Words<4>*)from;
  });
}
