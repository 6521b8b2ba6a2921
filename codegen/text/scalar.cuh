// Scalar operations that are the same on every back end.
//
// A back end's own helpers come first and define TA_FN (how a function is
// declared), the integer types i8 to u64, the storage structs f16 and bf16 with
// a u16 `bits`, and, for float and double, the C math functions and rsqrt. They
// also define:
// - bits_to_float, bits_to_double and float_to_bits.
// - widen, from f16 and bf16 to float.
// - to_f16 and to_bf16, which round a float to nearest even.
// - round_f16 and round_bf16, which do the same and widen again.
// - maximum and minimum for float and double, in which NaN wins.
// - The _fast forms of exp, log, tanh, divide, sqrt and rsqrt, for float.

// helper: quotient
// x / d for 0 <= x < 2^31. `magic` holds the multiplier and, above it, the
// shift.
TA_FN i32 quotient(i32 x, u64 magic) {
  return (i32)((u64)(u32)x * (u32)magic >> (u32)(magic >> 32));
}

// helper: lesser confine
template <typename T>
TA_FN T lesser(T a, T b) {
  return a < b ? a : b;
}

// helper: confine
template <typename T>
TA_FN T confine(T x, T extent) {
  return x < 0 ? 0 : lesser<T>(x, extent - 1);
}

// helper: checked_index
TA_FN i64 checked_index(i64 index, i64 extent, u8* error) {
  if (index < -extent || index >= extent) {
    *(volatile u8*)error = 1;
    return -1;
  }
  return index < 0 ? index + extent : index;
}

// helper: maximum
template <typename T>
TA_FN T maximum(T a, T b) {
  return a > b ? a : b;
}
TA_FN bool maximum(bool a, bool b) { return a | b; }

// helper: minimum
template <typename T>
TA_FN T minimum(T a, T b) {
  return a < b ? a : b;
}
TA_FN bool minimum(bool a, bool b) { return a & b; }

// helper: absolute
template <typename T>
TA_FN T absolute(T x) {
  return x > 0 ? x : (T)(0 - (u64)x);
}
TA_FN float absolute(float x) { return fabs(x); }
TA_FN double absolute(double x) { return fabs(x); }

// helper: invert
template <typename T>
TA_FN T invert(T x) {
  return (T)~x;
}
TA_FN bool invert(bool x) { return !x; }

// helper: shift_left
template <typename T>
TA_FN T shift_left(T x, T count) {
  using Unsigned = decltype(x + 0U);
  return (u64)count < 8 * sizeof(T) ? (T)((Unsigned)x << count) : (T)0;
}

// helper: shift_right
template <typename T>
TA_FN T shift_right(T x, T count) {
  return (u64)count < 8 * sizeof(T) ? (T)(x >> count) : (T)(x < (T)0 ? -1 : 0);
}

// helper: floor_remainder
template <typename T>
TA_FN T floor_remainder(T a, T b) {
  if constexpr ((T)0.5 != 0) {
    const T r = fmod(a, b);
    if (r == 0) return copysign((T)0, b);
    return (r < 0) != (b < 0) ? r + b : r;
  } else {
    // The least integer over -1 would trap.
    if (b == 0 || ((T)-1 < 0 && b == (T)-1)) return 0;
    const T r = a % b;
    return r != 0 && (r < (T)0) != (b < (T)0) ? r + b : r;
  }
}

// helper: floor_divide
template <typename T>
TA_FN T floor_divide(T a, T b) {
  if constexpr ((T)0.5 != 0) {
    if (b == 0) return a / b;
    // a / b may round up to a whole number, so start from the exact remainder.
    const T r = fmod(a, b);
    T q = (a - r) / b;
    if (r != 0 && (r < 0) != (b < 0)) q -= 1;
    if (q == 0) return copysign((T)0, a / b);
    const T whole = floor(q);
    return q - whole > (T)0.5 ? whole + 1 : whole;
  } else {
    if (b == 0) return 0;
    if ((T)-1 < 0 && b == (T)-1) return (T)(0 - (u64)a);
    const T q = a / b;
    return q * b != a && (a < (T)0) != (b < (T)0) ? q - 1 : q;
  }
}

// helper: power
template <typename T>
TA_FN T power(T base, T exponent) {
  if constexpr ((T)0.5 != 0) {
    return pow(base, exponent);
  } else {
    if (exponent < (T)0) {
      if (base == (T)-1) return exponent & 1 ? base : 1;
      return base == 1;
    }
    u64 result = 1;
    u64 square = (u64)base;
    for (; exponent != 0; exponent >>= 1, square *= square) {
      if (exponent & 1) result *= square;
    }
    return (T)result;
  }
}

// helper: lgamma_single
// Below zero, lgamma is a difference of terms that can be far larger than it.
TA_FN float lgamma_single(float x) {
  return x < 0 ? (float)lgamma((double)x) : lgamma(x);
}

// helper: saturate
// Float to integer. C++ leaves values out of range undefined.
template <typename To, typename From>
TA_FN To saturate(From x) {
  constexpr bool kSigned = (To)-1 < 0;
  constexpr To kMax = (To)(~0ULL >> (64 - 8 * sizeof(To) + kSigned));
  constexpr To kMin = (To)~kMax;
  const bool inside = x > (From)kMin && x < (From)kMax;
  const To whole = (To)(inside ? x : (From)0);
  return x >= (From)kMax ? kMax : x <= (From)kMin ? kMin : whole;
}

// helper: double_to_bits
// All three compilers define reading a union's other member.
TA_FN u64 double_to_bits(double x) {
  union {
    double value;
    u64 bits;
  } both = {x};
  return both.bits;
}

// helper: round_to_odd
// Narrows so that a second rounding, to f16 or bf16, is as if it were the only
// one.
TA_FN float round_to_odd(double x) {
  const float nearest = (float)x;
  const bool inexact = (double)nearest != x && x == x;
  const bool too_far = fabs((double)nearest) > fabs(x);
  return bits_to_float((float_to_bits(nearest) - too_far) | inexact);
}

// helper: philox_low philox_high
// Philox4x32 (Salmon, Moraes, Dror and Shaw, 2011). A kernel that takes both
// halves computes the rounds once, since the compiler merges the two calls.
template <int kRounds>
TA_FN u64 philox(bool high, u32 k0, u32 k1, u32 c0, u32 c1, u32 c2, u32 c3) {
  if constexpr (kRounds == 0) {
    return high ? (u64)c3 << 32 | c2 : (u64)c1 << 32 | c0;
  } else {
    const u64 a = (u64)c0 * 0xD2511F53U;
    const u64 b = (u64)c2 * 0xCD9E8D57U;
    return philox<kRounds - 1>(high, k0 + 0x9E3779B9U, k1 + 0xBB67AE85U,
                               (u32)(b >> 32) ^ c1 ^ k0, (u32)b,
                               (u32)(a >> 32) ^ c3 ^ k1, (u32)a);
  }
}
TA_FN u64 philox_half(bool half, u64 key, u64 low, u64 high) {
  return philox<10>(half, (u32)key, (u32)(key >> 32), (u32)low,
                    (u32)(low >> 32), (u32)high, (u32)(high >> 32));
}
TA_FN u64 philox_low(u64 key, u64 low, u64 high) {
  return philox_half(false, key, low, high);
}
TA_FN u64 philox_high(u64 key, u64 low, u64 high) {
  return philox_half(true, key, low, high);
}

// helper: Fp8 e4m3 e5m2 to_e4m3 to_e5m2 round_e4m3 round_e5m2
// A byte with FRACTION bits below its exponent. Neither conversion branches.
template <int FRACTION>
struct Fp8 {
  static constexpr int kDropped = 23 - FRACTION;
  // The f32 exponent of the least normal number.
  static constexpr u32 kLeast = FRACTION == 3 ? 121 : 113;
  static constexpr u32 kLargest = FRACTION == 3 ? 0x7e : 0x7b;
  u8 bits;
};
using e4m3 = Fp8<3>;
using e5m2 = Fp8<2>;

template <int FRACTION>
TA_FN float widen(Fp8<FRACTION> x) {
  using Format = Fp8<FRACTION>;
  const u32 size = x.bits & 0x7f;
  const u32 normal = (size << Format::kDropped) + ((Format::kLeast - 1) << 23);
  // A subnormal is read with a leading one, which is then taken away.
  const u32 tiny = float_to_bits(bits_to_float(normal + (1 << 23)) -
                                 bits_to_float(Format::kLeast << 23));
  const u32 finite = size < 1 << FRACTION ? tiny : normal;
  const u32 beyond = size == 0x7c ? 0x7f800000 : 0x7fc00000;
  return bits_to_float((size > Format::kLargest ? beyond : finite) |
                       (u32)(x.bits & 0x80) << 24);
}

template <int FRACTION>
TA_FN Fp8<FRACTION> to_fp8(float x) {
  using Format = Fp8<FRACTION>;
  const u32 size = float_to_bits(x) & 0x7fffffff;
  // Adding a power of two whose last place is the result's does the rounding.
  const u32 held = size < 0x48000000 ? size : 0x48000000;
  const u32 exponent =
      held >> 23 > Format::kLeast ? held >> 23 : Format::kLeast;
  const u32 rounder = (exponent + Format::kDropped) << 23;
  const u32 code = float_to_bits(bits_to_float(held) + bits_to_float(rounder)) -
                   rounder + ((exponent - Format::kLeast) << FRACTION);
  const u32 finite = code < Format::kLargest ? code : Format::kLargest;
  const u32 number = FRACTION == 2 && size == 0x7f800000 ? 0x7c : finite;
  return {(u8)((size > 0x7f800000 ? 0x7f : number) |
               (float_to_bits(x) >> 24 & 0x80))};
}

TA_FN e4m3 to_e4m3(float x) { return to_fp8<3>(x); }
TA_FN e5m2 to_e5m2(float x) { return to_fp8<2>(x); }
TA_FN float round_e4m3(float x) { return widen(to_e4m3(x)); }
TA_FN float round_e5m2(float x) { return widen(to_e5m2(x)); }
