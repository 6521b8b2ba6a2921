// Host numbers, and the dtypes of C++'s types.

#ifndef TARRY_SCALAR_H_
#define TARRY_SCALAR_H_

#include <cstdint>
#include <type_traits>
#include <utility>

#include "tarry/dtype.h"

namespace tarry {
namespace detail {

template <typename T>
using IfInteger =
    std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int>;

// std::complex is known by its members, since <complex> is slow to include.
template <typename T, typename = void>
inline constexpr bool is_complex = false;
template <typename T>
inline constexpr bool
    is_complex<T, std::void_t<decltype(std::declval<T>().imag())>> =
        std::is_floating_point_v<decltype(std::declval<T>().imag())>;

template <typename T>
using IfNumber =
    std::enable_if_t<std::is_arithmetic_v<T> || is_complex<T>, int>;

// A value past the top saturates, so that it is never taken for a negative one.
template <typename T>
constexpr std::int64_t to_int64(T value) {
  if constexpr (std::is_unsigned_v<T> && sizeof(T) == 8) {
    if (value > static_cast<T>(INT64_MAX)) return INT64_MAX;
  }
  return static_cast<std::int64_t>(value);
}

// The base of each yes-or-no argument, which is given by name and never as a
// bare `true`.
class Flag {
 public:
  // Only from a bool, so that the `{0}` of `sum(x, {0})` can only be axes.
  template <typename T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0>
  explicit constexpr Flag(T on) : on_(on) {}
  explicit constexpr operator bool() const { return on_; }

 private:
  bool on_;
};

}  // namespace detail

// The dtype that holds a T: `dtype_of<float>()` is f32.
template <typename T>
constexpr DType dtype_of() {
  static_assert(detail::is_complex<T>
                    ? sizeof(T) <= 16
                    : std::is_arithmetic_v<T> && sizeof(T) <= 8,
                "an element is a bool, an integer, a float, a double or a "
                "std::complex of either");
  if (detail::is_complex<T>) return sizeof(T) == 8 ? c64 : c128;
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return bool_;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? f32 : f64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? i8 : u8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? i16 : u16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? i32 : u32;
  return std::is_signed_v<T> ? i64 : u64;
}

// A host number. It is weak: it is held at 64 bits, and takes the dtype of the
// array that it meets.
class Scalar {
 public:
  template <typename T, detail::IfNumber<T> = 0>
  constexpr Scalar(T value) {
    if constexpr (detail::is_complex<T>) {
      real_ = static_cast<double>(value.real());
      imaginary_ = static_cast<double>(value.imag());
      held_ = c128;
    } else {
      real_ = static_cast<double>(value);
    }
    if constexpr (std::is_integral_v<T>) {
      bits_ = static_cast<std::uint64_t>(value);
      held_ = std::is_same_v<T, bool>                     ? bool_
              : std::is_unsigned_v<T> && bits_ >> 63 != 0 ? u64
                                                          : i64;
    }
  }

  // bool_, i64, f64 or c128; u64 only for an integer of 2^63 or more.
  constexpr DType held_as() const { return held_; }
  // The real part, and the imaginary.
  constexpr double as_double() const { return real_; }
  constexpr double imaginary() const { return imaginary_; }
  // An integer or a bool, in two's complement.
  constexpr std::uint64_t bits() const { return bits_; }

 private:
  double real_ = 0;
  double imaginary_ = 0;
  std::uint64_t bits_ = 0;
  DType held_ = f64;
};

}  // namespace tarry

#endif  // TARRY_SCALAR_H_
