// What codegen/text/scalar.cuh asks of a back end, but for the transcendental
// functions. The sections are picked by HelperLibrary.
//
// In all of the helper files a scalar function has no branch, only choices
// between values already computed, so that a loop that calls it vectorises.

// helper: always
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
#define TA_FN inline __attribute__((always_inline))

// helper: TA_SIMD
#define TA_SIMD _Pragma("omp simd")

// helper: small_to_float
#define small_to_float(x) ((float)(x))

// helper: TA_SCALAR
#define TA_SCALAR _Pragma("GCC unroll 4")

// helper: f16
struct f16 {
  u16 bits;
};

// helper: bf16
struct bf16 {
  u16 bits;
};

// helper: bits_to_float float_to_bits bits_to_double
TA_FN float bits_to_float(u32 x) { return __builtin_bit_cast(float, x); }
TA_FN u32 float_to_bits(float x) { return __builtin_bit_cast(u32, x); }
TA_FN double bits_to_double(u64 x) { return __builtin_bit_cast(double, x); }

// helper: to_bits from_bits kSingle kFraction kBias kInfinity kNan
TA_FN u32 to_bits(float x) { return __builtin_bit_cast(u32, x); }
TA_FN u64 to_bits(double x) { return __builtin_bit_cast(u64, x); }
TA_FN float from_bits(u32 x) { return __builtin_bit_cast(float, x); }
TA_FN double from_bits(u64 x) { return __builtin_bit_cast(double, x); }
template <typename T>
constexpr bool kSingle = sizeof(T) == 4;
template <typename T>
constexpr int kFraction = kSingle<T> ? 23 : 52;
template <typename T>
constexpr int kBias = kSingle<T> ? 127 : 1023;
constexpr float kInfinity = __builtin_inff();
constexpr float kNan = __builtin_nanf("");

// helper: choose
// Both values are computed first, which a bare ?: does not promise.
template <typename T>
TA_FN T choose(bool condition, T yes, T no) {
  return condition ? yes : no;
}

// helper: fabs
TA_FN float fabs(float x) { return __builtin_fabsf(x); }
TA_FN double fabs(double x) { return __builtin_fabs(x); }

// helper: copysign
TA_FN float copysign(float x, float y) { return __builtin_copysignf(x, y); }
TA_FN double copysign(double x, double y) { return __builtin_copysign(x, y); }

// helper: fma
TA_FN float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
TA_FN double fma(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}

// helper: mul_add
// One rounding where the processor can do that, and otherwise two.
template <typename T>
TA_FN T mul_add(T a, T b, T c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

// helper: polynomial
// Coefficients go from the constant term up.
template <typename T, typename... Higher>
TA_FN T polynomial(T x, T lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return lowest;
  } else {
    return mul_add(polynomial(x, higher...), x, lowest);
  }
}

// helper: floor
TA_FN float floor(float x) { return __builtin_floorf(x); }
TA_FN double floor(double x) { return __builtin_floor(x); }

// helper: ceil
TA_FN float ceil(float x) { return __builtin_ceilf(x); }
TA_FN double ceil(double x) { return __builtin_ceil(x); }

// helper: trunc
TA_FN float trunc(float x) { return __builtin_truncf(x); }
TA_FN double trunc(double x) { return __builtin_trunc(x); }

// helper: rint
TA_FN float rint(float x) { return __builtin_rintf(x); }
TA_FN double rint(double x) { return __builtin_rint(x); }

// helper: sqrt
TA_FN float sqrt(float x) { return __builtin_sqrtf(x); }
TA_FN double sqrt(double x) { return __builtin_sqrt(x); }

// helper: rsqrt
template <typename T>
TA_FN T rsqrt(T x) {
  return 1 / sqrt(x);
}

// helper: fmod
TA_FN float fmod(float x, float y) { return __builtin_fmodf(x, y); }
TA_FN double fmod(double x, double y) { return __builtin_fmod(x, y); }

// helper: hypot
TA_FN float hypot(float x, float y) {
  const float length = (float)sqrt((double)x * x + (double)y * y);
  return choose((fabs(x) == kInfinity) | (fabs(y) == kInfinity), kInfinity,
                length);
}
TA_FN double hypot(double x, double y) { return __builtin_hypot(x, y); }

// helper: maximum
TA_FN float maximum(float a, float b) {
  return choose(a != a, a, a > b ? a : b);
}
TA_FN double maximum(double a, double b) {
  return choose(a != a, a, a > b ? a : b);
}

// helper: minimum
TA_FN float minimum(float a, float b) {
  return choose(a != a, a, a < b ? a : b);
}
TA_FN double minimum(double a, double b) {
  return choose(a != a, a, a < b ? a : b);
}

// helper: widen
TA_FN float widen(bf16 x) { return bits_to_float((u32)x.bits << 16); }
TA_FN float widen(f16 x) {
  const u32 bits = x.bits;
  const u32 moved = (bits & 0x7fff) << 13;
  const u32 normal = moved + choose(moved >= 31U << 23, 224U << 23, 112U << 23);
  // A subnormal is read with a leading one, which is then taken away.
  const float tiny = bits_to_float(moved + (113U << 23)) - 0x1p-14f;
  const u32 size = choose(moved < 1U << 23, float_to_bits(tiny), normal);
  return bits_to_float(size | (bits & 0x8000) << 16);
}

// helper: nearest_bf16
// The result is in the upper half.
TA_FN u32 nearest_bf16(float x) {
  const u32 bits = float_to_bits(x);
  return choose(x != x, bits | 0x400000, bits + 0x7fff + (bits >> 16 & 1));
}

// helper: to_bf16
TA_FN bf16 to_bf16(float x) { return {(u16)(nearest_bf16(x) >> 16)}; }

// helper: round_bf16
TA_FN float round_bf16(float x) {
  return bits_to_float(nearest_bf16(x) & 0xffff0000);
}

// helper: f16_rounder
// The power of two beside which a float's last place is that of `size` as a
// half.
TA_FN float f16_rounder(float size) {
  const i32 exponent = (i32)(float_to_bits(size) & 0x7f800000);
  return bits_to_float((u32)choose(exponent > 113 << 23, exponent, 113 << 23) +
                       (13U << 23));
}

// helper: to_f16
TA_FN f16 to_f16(float x) {
  const float size = choose(fabs(x) < 65536.0f, fabs(x), 65536.0f);
  const float rounder = f16_rounder(size);
  const u32 steps = float_to_bits(size + rounder) - float_to_bits(rounder);
  const u32 half = steps + ((float_to_bits(rounder) - (126U << 23)) >> 13);
  return {
      (u16)(choose(x != x, 0x7e00U, half) | (float_to_bits(x) >> 16 & 0x8000))};
}

// helper: round_f16
TA_FN float round_f16(float x) {
  const float size = fabs(x);
  const float rounder = f16_rounder(size);
  return copysign(choose(size >= 65520.0f, kInfinity, size + rounder - rounder),
                  x);
}

// helper: Test
using Test = bool (*)();
