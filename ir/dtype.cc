#include "ir/dtype.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <ostream>

namespace tarry {
int itemsize(DType dtype) { return ir::Info(dtype).bytes; }

std::string_view name(DType dtype) { return ir::Info(dtype).name; }

std::ostream& operator<<(std::ostream& out, DType dtype) {
  return out << name(dtype);
}

namespace ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The last three are bit patterns. In e4m3, infinity's is that of the largest.
struct NarrowFormat {
  explicit NarrowFormat(DType dtype)
      : fraction_bits(8 * itemsize(dtype) - 1 - ExponentBits(dtype)),
        min_exponent(2 - (1 << (ExponentBits(dtype) - 1))),
        sign(1 << (8 * itemsize(dtype) - 1)),
        infinity(dtype == e4m3 ? sign - 2
                               : (sign - 1) >> fraction_bits << fraction_bits),
        largest(infinity - int{dtype != e4m3}) {}

  int fraction_bits;
  int min_exponent;
  int sign;
  int infinity;
  int largest;
};

Literal OfDouble(double value) { return {std::bit_cast<uint64_t>(value)}; }

}  // namespace

std::optional<DType> ParseDType(std::string_view text) {
  for (size_t i = 0; i < std::size(kDTypes); ++i) {
    if (kDTypes[i].name == text) return static_cast<DType>(i);
  }
  return std::nullopt;
}

int ExponentBits(DType dtype) {
  if (dtype == f16 || dtype == e5m2) return 5;
  return dtype == f64 ? 11 : dtype == e4m3 ? 4 : 8;
}

double LargestFinite(DType dtype) {
  if (IsNarrow(dtype))
    return NarrowToDouble(NarrowFormat(dtype).largest, dtype);
  return dtype == f32 ? std::numeric_limits<float>::max()
                      : std::numeric_limits<double>::max();
}

uint16_t NarrowFromDouble(double value, DType dtype) {
  const NarrowFormat format(dtype);
  const int sign = std::signbit(value) ? format.sign : 0;
  if (std::isnan(value)) {
    return sign | format.infinity |
           (dtype == e4m3 ? 1 : 1 << (format.fraction_bits - 1));
  }
  if (std::isinf(value)) return sign | format.infinity;
  const int exponent = std::max(std::ilogb(value), format.min_exponent);
  // A significand that rounds up to a power of two carries into the exponent.
  const int significand = static_cast<int>(std::nearbyint(
      std::ldexp(std::abs(value), format.fraction_bits - exponent)));
  const int bits =
      ((exponent - format.min_exponent) << format.fraction_bits) + significand;
  return sign | std::min(bits, IsFp8(dtype) ? format.largest : format.infinity);
}

double NarrowToDouble(uint16_t bits, DType dtype) {
  const NarrowFormat format(dtype);
  const int magnitude = bits & (format.sign - 1);
  double value = magnitude == format.infinity ? kInfinity : std::nan("");
  if (magnitude <= format.largest) {
    const int steps = std::max((magnitude >> format.fraction_bits) - 1, 0);
    value = std::ldexp(magnitude - (steps << format.fraction_bits),
                       steps + format.min_exponent - format.fraction_bits);
  }
  return (bits & format.sign) != 0 ? -value : value;
}

Literal Literal::FromDouble(double value, DType dtype) {
  if (IsNarrow(dtype)) {
    return OfDouble(NarrowToDouble(NarrowFromDouble(value, dtype), dtype));
  }
  if (dtype == f32) return OfDouble(static_cast<float>(value));
  if (dtype == f64) return OfDouble(value);
  if (dtype == bool_) return {value != 0 ? 1U : 0U};
  if (std::isnan(value)) return {};
  if (value <= static_cast<double>(Lowest(dtype).as_int()))
    return Lowest(dtype);
  if (value >= static_cast<double>(Highest(dtype).bits)) return Highest(dtype);
  if (value < 0) return {static_cast<uint64_t>(static_cast<int64_t>(value))};
  return {static_cast<uint64_t>(value)};
}

Literal Literal::FromInt(int64_t value, DType dtype) {
  if (dtype == f32) return OfDouble(static_cast<float>(value));
  if (!IsInteger(dtype)) return FromDouble(static_cast<double>(value), dtype);
  const int spare = 64 - 8 * itemsize(dtype);
  const uint64_t top = static_cast<uint64_t>(value) << spare;
  if (IsUnsigned(dtype)) return {top >> spare};
  return {static_cast<uint64_t>(static_cast<int64_t>(top) >> spare)};
}

Literal Literal::Read(const void* element, DType dtype) {
  uint64_t raw = 0;
  std::memcpy(&raw, element, itemsize(dtype));
  if (IsNarrow(dtype)) return OfDouble(NarrowToDouble(raw, dtype));
  if (dtype == f32) {
    return OfDouble(std::bit_cast<float>(static_cast<uint32_t>(raw)));
  }
  if (dtype == f64) return {raw};
  return FromInt(static_cast<int64_t>(raw), dtype);
}

void Literal::Write(void* element, DType dtype) const {
  const uint64_t raw = IsNarrow(dtype) ? NarrowFromDouble(as_double(), dtype)
                                       : ArgumentWord(dtype);
  std::memcpy(element, &raw, itemsize(dtype));
}

Literal Literal::Lowest(DType dtype) {
  if (IsFloat(dtype)) return FromDouble(-kInfinity, dtype);
  return {IsSigned(dtype) ? ~Highest(dtype).bits : 0};
}

Literal Literal::Highest(DType dtype) {
  if (IsFloat(dtype)) return FromDouble(kInfinity, dtype);
  if (dtype == bool_) return {1};
  return {~uint64_t{0} >>
          (64 - 8 * itemsize(dtype) + (IsSigned(dtype) ? 1 : 0))};
}

}  // namespace ir
}  // namespace tarry
