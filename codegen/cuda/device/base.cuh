// Types, conversions and the few scalar functions that need PTX. The tests'
// emulator builds the same text for the host, with TARRY_EMULATOR defined.

// helper: always
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

#define TA_FN __device__ __forceinline__

// helper: TA_SHARED
#ifndef TARRY_EMULATOR
#define TA_SHARED(Type, name, count) __shared__ alignas(16) Type name[count]
#endif

// helper: follow_previous_kernel
// A launch may begin before the one ahead of it has ended, and must then wait
// here before it touches memory. That hides the gap between kernels.
TA_FN void follow_previous_kernel() {
#ifndef TARRY_EMULATOR
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// helper: bits_to_float
TA_FN float bits_to_float(u32 bits) { return __uint_as_float(bits); }

// helper: small_to_float
// For an integer of up to 16 bits. The instruction that converts runs at an
// eighth of the rate of arithmetic. This fills in a float's last bits instead.
template <typename T>
TA_FN float small_to_float(T x) {
  if constexpr ((T)-1 > 0) {
    return bits_to_float(0x4b000000U | x) - 0x1p23f;
  } else {
    return bits_to_float(0x4b400000 + x) - 0x1.8p23f;
  }
}

// helper: float_to_bits
TA_FN u32 float_to_bits(float x) { return __float_as_uint(x); }

// helper: bits_to_double
TA_FN double bits_to_double(u64 bits) { return __longlong_as_double(bits); }

// helper: f16 to_f16 round_f16
struct f16 {
  static constexpr int kExponentBits = 5;
  u16 bits;
};

TA_FN float widen(f16 x) {
#ifdef TARRY_EMULATOR
  return emulated_widen_f16(x.bits);
#else
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
#endif
}

// Two at once is the only conversion that runs at full rate.
TA_FN u32 narrow_pair(const f16*, float low, float high) {
#ifdef TARRY_EMULATOR
  return emulated_narrow_f16(low) | (u32)emulated_narrow_f16(high) << 16;
#elif __CUDA_ARCH__ >= 800
  u32 pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  u16 halves[2];
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(halves[0]) : "f"(low));
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(halves[1]) : "f"(high));
  return halves[0] | (u32)halves[1] << 16;
#endif
}

TA_FN f16 to_f16(float x) { return {(u16)narrow_pair((f16*)0, x, 0)}; }
TA_FN float round_f16(float x) { return widen(to_f16(x)); }

// helper: bf16 to_bf16 round_bf16
struct bf16 {
  static constexpr int kExponentBits = 8;
  u16 bits;
};

TA_FN float widen(bf16 x) { return bits_to_float((u32)x.bits << 16); }

TA_FN u32 narrow_pair(const bf16*, float low, float high) {
#if __CUDA_ARCH__ >= 800 && !defined(TARRY_EMULATOR)
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  const auto narrow = [](float x) {
    const u32 bits = float_to_bits(x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return narrow(low) | narrow(high) << 16;
#endif
}

TA_FN bf16 to_bf16(float x) { return {(u16)narrow_pair((bf16*)0, x, 0)}; }
TA_FN float round_bf16(float x) {
  return bits_to_float(narrow_pair((bf16*)0, 0, x));
}

// helper: maximum
TA_FN double maximum(double a, double b) { return a > b || a != a ? a : b; }
TA_FN float maximum(float a, float b) {
#if __CUDA_ARCH__ >= 800 && !defined(TARRY_EMULATOR)
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a > b || a != a ? a : b;
#endif
}

// helper: minimum
TA_FN double minimum(double a, double b) { return a < b || a != a ? a : b; }
TA_FN float minimum(float a, float b) {
#if __CUDA_ARCH__ >= 800 && !defined(TARRY_EMULATOR)
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a < b || a != a ? a : b;
#endif
}

// helper: bessel
// Beyond 8, CUDA's own have errors of 5e-12, and of 2e-6 in floats. So Miller's
// recurrence serves until Hankel's expansion does.
template <int kOrder, typename T>
TA_FN T bessel(T x) {
  const double size = fabs(x);
  if (!(size > 8) || size > 1e300) return kOrder == 0 ? j0(x) : j1(x);
  const double inverse = 1 / size;
  double y;
  if (size < 32) {
    double above = 0, here = 1, norm = 0;
    for (int n = 72; n > 0; n -= 2) {
      norm += 2 * here;
      above = 2 * n * inverse * here - above;
      here = 2 * (n - 1) * inverse * above - here;
    }
    y = (kOrder == 0 ? here : above) / (norm + here);
  } else {
    double term = 1, sums[2] = {1, 0};
#pragma unroll
    for (int k = 1; k < 18; ++k) {
      term *= (4.0 * kOrder - (2 * k - 1) * (2 * k - 1)) /
              (k % 2 ? 8 * k : -8 * k) * inverse;
      sums[k % 2] += term;
    }
    const double plus = sin(size) + cos(size), minus = sin(size) - cos(size);
    y = (kOrder == 0 ? sums[0] * plus - sums[1] * minus
                     : sums[0] * minus + sums[1] * plus) /
        sqrt(3.141592653589793 * size);
  }
  return (T)(kOrder == 1 && x < 0 ? -y : y);
}

// helper: saturate
// The conversion itself clamps, and gives 0 for NaN except in 64 bits.
#ifndef TARRY_EMULATOR
template <typename To>
TA_FN To saturate(float x) {
  constexpr bool kSigned = (To)-1 < 0;
  if constexpr (sizeof(To) == 8) {
    return x != x ? 0 : kSigned ? (To)__float2ll_rz(x) : (To)__float2ull_rz(x);
  } else if constexpr (sizeof(To) == 4) {
    return kSigned ? (To)__float2int_rz(x) : (To)__float2uint_rz(x);
  } else {
    constexpr int kMax = (1 << (8 * sizeof(To) - kSigned)) - 1;
    const int whole = __float2int_rz(x);
    return (To)max(min(whole, kMax), kSigned ? ~kMax : 0);
  }
}
#endif

// helper: TA_APPROXIMATE
#ifdef TARRY_EMULATOR
#define TA_APPROXIMATE(instruction, x, exact) x = exact(x)
#else
#define TA_APPROXIMATE(instruction, x, exact) \
  asm(instruction " %0, %0;" : "+f"(x))
#endif

// helper: exp_fast
TA_FN float exp_fast(float x) { return __expf(x); }
TA_FN double exp_fast(double x) { return exp(x); }

// helper: log_fast
TA_FN float log_fast(float x) { return __logf(x); }

// helper: divide_fast
TA_FN float divide_fast(float a, float b) { return __fdividef(a, b); }
TA_FN double divide_fast(double a, double b) { return a / b; }

// helper: tanh_fast
TA_FN float tanh_fast(float x) {
#if __CUDA_ARCH__ >= 750 || defined(TARRY_EMULATOR)
  TA_APPROXIMATE("tanh.approx.f32", x, tanh);
  return x;
#else
  return tanh(x);
#endif
}

// helper: sqrt_fast
TA_FN float sqrt_fast(float x) {
  TA_APPROXIMATE("sqrt.approx.f32", x, sqrt);
  return x;
}

// helper: rsqrt_fast
TA_FN float rsqrt_fast(float x) {
  TA_APPROXIMATE("rsqrt.approx.ftz.f32", x, rsqrt);
  return x;
}

// helper: divide_lanes
// Correctly rounded quotients of a chunk, in place. The compiler's division is
// this same sequence, but with a branch for every element, and a new reciprocal
// even when the divisor has not changed. The sequence is exact unless something
// underflows, which the two limits rule out, or overflows, which gives NaN.
template <int N, int DIVISORS>
TA_FN void divide_lanes(float (&x)[N], float (&by)[DIVISORS]) {
#ifndef TARRY_EMULATOR
  float quotients[N];
  float least_quotient = 1;
  float least_divisor = 1;
#pragma unroll
  for (int l = 0; l < N; ++l) {
    const float b = by[l % DIVISORS];
    float r;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(b));
    r = fma(r, fma(-b, r, 1.0f), r);
    const float q = x[l] * r;
    quotients[l] = fma(fma(-b, q, x[l]), r, q);
    least_quotient = minimum(least_quotient, fabs(quotients[l]));
    if (l < DIVISORS) least_divisor = minimum(least_divisor, fabs(b));
  }
  if (least_quotient >= 0x1p-70f && least_divisor >= 0x1p-30f) {
#pragma unroll
    for (int l = 0; l < N; ++l) x[l] = quotients[l];
    return;
  }
#endif
  // The lanes rotate past one division, so that the rare case takes little
  // code.
#pragma unroll 1
  for (int turn = 0; turn < N; ++turn) {
    const float q = x[0] / by[0];
#pragma unroll
    for (int l = 1; l < N; ++l) x[l - 1] = x[l];
#pragma unroll
    for (int l = 1; l < DIVISORS; ++l) by[l - 1] = by[l];
    x[N - 1] = q;
  }
}
