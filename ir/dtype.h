#ifndef TARRY_IR_DTYPE_H_
#define TARRY_IR_DTYPE_H_

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tarry/dtype.h"

namespace tarry::ir {

// Every dtype that a kernel can hold, which leaves out the complex ones.
inline constexpr std::array kAllDTypes = {bool_, i8,  i16, i32,  i64, u8, u16,
                                          u32,   u64, f16, bf16, f32, f64};

constexpr bool IsSigned(DType t) { return t >= i8 && t <= i64; }
constexpr bool IsUnsigned(DType t) { return t >= u8 && t <= u64; }
constexpr bool IsInteger(DType t) { return t >= i8 && t <= u64; }
constexpr bool IsFloat(DType t) { return t >= f16 && t <= f64; }
constexpr bool IsHalf(DType t) { return t == f16 || t == bf16; }
constexpr bool IsComplex(DType t) { return t == c64 || t == c128; }

// The type of a complex number's parts.
constexpr DType PartType(DType t) { return t == c64 ? f32 : f64; }

// The type in which kernels hold and accumulate a value.
constexpr DType ComputeType(DType t) { return IsHalf(t) ? f32 : t; }

std::optional<DType> ParseDType(std::string_view text);

// One element, exactly representable in a dtype that is kept beside it. Floats
// are held as a double's bits, so that -0.0 and NaN compare by identity;
// integers are sign- or zero-extended; bool is 0 or 1.
struct Literal {
  uint64_t bits = 0;

  // Rounds to nearest even for a float `dtype`, saturates for an integer one.
  static Literal FromDouble(double value, DType dtype);
  // Rounds for a float `dtype`, wraps for an integer one.
  static Literal FromInt(int64_t value, DType dtype);
  // Reads one element as it lies in an array.
  static Literal Read(const void* element, DType dtype);
  // The least and greatest values; infinities for floats.
  static Literal Lowest(DType dtype);
  static Literal Highest(DType dtype);

  void Write(void* element, DType dtype) const;
  double as_double() const { return std::bit_cast<double>(bits); }
  int64_t as_int() const { return static_cast<int64_t>(bits); }

  // The kernel argument: the value in ComputeType(dtype), in the low bytes.
  uint64_t ArgumentWord(DType dtype) const {
    if (ComputeType(dtype) != f32) return bits;
    return std::bit_cast<uint32_t>(static_cast<float>(as_double()));
  }

  bool operator==(const Literal&) const = default;
};

// Conversions for `f16` and `bf16`. Narrowing rounds once, to nearest even.
uint16_t HalfFromDouble(double value, DType dtype);
double HalfToDouble(uint16_t bits, DType dtype);

}  // namespace tarry::ir

#endif  // TARRY_IR_DTYPE_H_
