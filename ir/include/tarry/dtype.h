#ifndef TARRY_DTYPE_H_
#define TARRY_DTYPE_H_

#include <cstdint>
#include <iosfwd>
#include <string_view>

#include "tarry/export.h"

namespace tarry {

// The type of an array's elements. The numeric values never change.
enum class DType : std::uint8_t {
  bool_,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
  // Floats of 8 bits, with 4 or 5 of exponent. A finite value that is too large
  // becomes the largest, 448 or 57,344. So does infinity in e4m3, which has
  // none.
  e4m3,
  e5m2,
};

inline constexpr DType bool_ = DType::bool_;
inline constexpr DType i8 = DType::i8;
inline constexpr DType i16 = DType::i16;
inline constexpr DType i32 = DType::i32;
inline constexpr DType i64 = DType::i64;
inline constexpr DType u8 = DType::u8;
inline constexpr DType u16 = DType::u16;
inline constexpr DType u32 = DType::u32;
inline constexpr DType u64 = DType::u64;
inline constexpr DType f16 = DType::f16;
inline constexpr DType bf16 = DType::bf16;
inline constexpr DType f32 = DType::f32;
inline constexpr DType f64 = DType::f64;
inline constexpr DType c64 = DType::c64;
inline constexpr DType c128 = DType::c128;
inline constexpr DType e4m3 = DType::e4m3;
inline constexpr DType e5m2 = DType::e5m2;

// Bytes in one element.
TARRY_API int itemsize(DType dtype);

// The name used in program text and messages: "bool", "i32", "bf16".
TARRY_API std::string_view name(DType dtype);

TARRY_API std::ostream& operator<<(std::ostream& out, DType dtype);

}  // namespace tarry

#endif  // TARRY_DTYPE_H_
