#ifndef TARRY_IR_DTYPE_H_
#define TARRY_IR_DTYPE_H_

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tarry/dtype.h"

namespace tarry::ir {

struct DTypeInfo {
  enum Kind : uint8_t { kBool, kSigned, kUnsigned, kFloat, kComplex };

  DType dtype;
  std::string_view name;
  const char* numpy_name;
  Kind kind;
  int bytes;
  DType compute_type;
  std::string_view safetensors_code;
};

inline constexpr DTypeInfo kDTypes[] = {
#define TARRY_DTYPE(id, name, numpy, kind, ...) \
  {id, name, numpy, DTypeInfo::kind, __VA_ARGS__},
#include "ir/dtypes.def"
#undef TARRY_DTYPE
};

constexpr const DTypeInfo& Info(DType t) {
  return kDTypes[static_cast<int>(t)];
}

constexpr bool IsSigned(DType t) { return Info(t).kind == DTypeInfo::kSigned; }
constexpr bool IsUnsigned(DType t) {
  return Info(t).kind == DTypeInfo::kUnsigned;
}
constexpr bool IsInteger(DType t) { return IsSigned(t) || IsUnsigned(t); }
constexpr bool IsFloat(DType t) { return Info(t).kind == DTypeInfo::kFloat; }
constexpr bool IsHalf(DType t) { return IsFloat(t) && Info(t).bytes == 2; }
constexpr bool IsFp8(DType t) { return IsFloat(t) && Info(t).bytes == 1; }
// Whether it is computed in f32, and then rounded.
constexpr bool IsNarrow(DType t) { return IsHalf(t) || IsFp8(t); }
constexpr bool IsComplex(DType t) {
  return Info(t).kind == DTypeInfo::kComplex;
}

// Every dtype that a kernel can hold, which leaves out the two complex ones.
inline constexpr auto kAllDTypes = [] {
  std::array<DType, std::size(kDTypes) - 2> all = {};
  auto next = all.begin();
  for (const DTypeInfo& info : kDTypes) {
    if (!IsComplex(info.dtype)) *next++ = info.dtype;
  }
  return all;
}();

// The type of a complex number's parts.
constexpr DType PartType(DType t) { return t == c64 ? f32 : f64; }

// The type in which kernels hold and accumulate a value.
constexpr DType ComputeType(DType t) { return Info(t).compute_type; }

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
  // The least and greatest values; infinities for floats that have them.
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

// Conversions for the narrow floats. Narrowing rounds once, to nearest even.
uint16_t NarrowFromDouble(double value, DType dtype);
double NarrowToDouble(uint16_t bits, DType dtype);

// Of any float.
int ExponentBits(DType dtype);
double LargestFinite(DType dtype);

}  // namespace tarry::ir

#endif  // TARRY_IR_DTYPE_H_
