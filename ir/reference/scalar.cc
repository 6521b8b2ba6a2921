#include "ir/reference/scalar.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "absl/numeric/int128.h"
#include "ir/check.h"

namespace tarry::ir::reference {
namespace {

// Holds every integer dtype, and the quotient of the least i64 and -1.
using Integer = absl::int128;

Integer ToInteger(Literal x, DType dtype) {
  return IsSigned(dtype) ? Integer(x.as_int()) : Integer(x.bits);
}

template <typename T>
bool Compare(Op op, T a, T b) {
  if (op == Op::kEqual) return a == b;
  if (op == Op::kNotEqual) return a != b;
  return op == Op::kLess ? a < b : a <= b;
}

// Python's divmod, with NumPy's answers for a zero divisor.
template <typename T>
std::pair<T, T> FloatDivMod(T a, T b) {
  T remainder = std::fmod(a, b);
  if (b == 0) return {a / b, remainder};
  T quotient = (a - remainder) / b;
  if (remainder == 0) {
    remainder = std::copysign(T{0}, b);
  } else if ((b < 0) != (remainder < 0)) {
    remainder += b;
    quotient -= 1;
  }
  if (quotient == 0) return {std::copysign(T{0}, a / b), remainder};
  const T whole = std::floor(quotient);
  return {quotient - whole > T{0.5} ? whole + 1 : whole, remainder};
}

// Newton's method, from Winitzki's approximation. Near 1 it solves for erfc,
// which keeps the digits that erf loses there.
template <typename Wide>
Wide InverseErf(Wide y) {
  const Wide size = std::abs(y);
  if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
  constexpr Wide kShape = 0.147;
  const Wide tail = std::log1p(-size) + std::log1p(size);
  const Wide middle = 2 / (std::numbers::pi_v<Wide> * kShape) + tail / 2;
  Wide x = size < Wide{0.1}
               ? size
               : std::sqrt(std::sqrt(middle * middle - tail / kShape) - middle);
  for (int step = 0; step < 7; ++step) {
    const Wide excess =
        size < Wide{0.5} ? std::erf(x) - size : (1 - size) - std::erfc(x);
    x -= excess * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi_v<Wide>);
  }
  return std::copysign(x, y);
}

// Unlike std::lgamma, it sets no global variable.
long double LogGamma(long double x) {
  int sign = 0;
  return lgammal_r(x, &sign);
}

// Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
uint64_t Philox(const ScalarOperands& x, bool high_half) {
  const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
  const auto high = [](uint64_t word) {
    return static_cast<uint32_t>(word >> 32);
  };
  std::array key = {low(x[0].bits), high(x[0].bits)};
  std::array c = {low(x[1].bits), high(x[1].bits), low(x[2].bits),
                  high(x[2].bits)};
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xd2511f53} * c[0];
    const uint64_t second = uint64_t{0xcd9e8d57} * c[2];
    c = {high(second) ^ c[1] ^ key[0], low(second), high(first) ^ c[3] ^ key[1],
         low(first)};
    key[0] += 0x9e3779b9;
    key[1] += 0xbb67ae85;
  }
  return high_half ? uint64_t{c[3]} << 32 | c[2] : uint64_t{c[1]} << 32 | c[0];
}

template <typename Wide>
Wide Function(Op op, Wide x, Wide y) {
  // clang-format off
  switch (op) {
    case Op::kPow:   return std::pow(x, y);
    case Op::kAtan2: return std::atan2(x, y);
    case Op::kHypot: return std::hypot(x, y);
    case Op::kGamma: return std::tgamma(x);
    case Op::kBesselJ0: return static_cast<Wide>(j0l(x));
    case Op::kBesselJ1: return static_cast<Wide>(j1l(x));
#define TARRY_FUNCTION(id, name, cost, value, ...) \
    case Op::k##id:  return static_cast<Wide>(value);
#include "ir/primitives.def"
    default:         TARRY_UNREACHABLE();
  }
  // clang-format on
}

// IEEE 754 fixes the results of these in T. The rest are computed in Wide.
template <typename T, typename Wide>
T ApplyFloat(Op op, const ScalarOperands& x) {
  const T a = static_cast<T>(x[0].as_double());
  const T b = static_cast<T>(x[1].as_double());
  const T c = static_cast<T>(x[2].as_double());
  // clang-format off
  switch (op) {
    case Op::kAdd:         return a + b;
    case Op::kSubtract:    return a - b;
    case Op::kMultiply:    return a * b;
    case Op::kNegative:    return -a;
    case Op::kDivide:      return a / b;
    case Op::kFloorDivide: return FloatDivMod(a, b).first;
    case Op::kRemainder:   return FloatDivMod(a, b).second;
    case Op::kMaximum:     return std::isnan(a) || a >= b ? a : b;
    case Op::kMinimum:     return std::isnan(a) || a <= b ? a : b;
    case Op::kAbs:         return std::abs(a);
    case Op::kFma:         return std::fma(a, b, c);
    case Op::kCopySign:    return std::copysign(a, b);
    case Op::kFloor:       return std::floor(a);
    case Op::kCeil:        return std::ceil(a);
    case Op::kTrunc:       return std::trunc(a);
    case Op::kRound:       return std::nearbyint(a);
    case Op::kSqrt:        return std::sqrt(a);
    default:               return static_cast<T>(Function<Wide>(op, a, b));
  }
  // clang-format on
}

Integer FloorQuotient(Integer a, Integer b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Integer Power(Integer base, Integer exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  // The units are their own inverses, so only the exponent's parity matters.
  const auto bits = static_cast<uint64_t>(exponent);
  uint64_t result = 1;
  for (int bit = 63; bit >= 0; --bit) {
    result *= result;
    if ((bits >> bit & 1) != 0) result *= static_cast<uint64_t>(base);
  }
  return result;
}

// Only the low 64 bits of the result matter.
Integer ApplyInteger(Op op, DType dtype, Integer a, Integer b) {
  const int width = 8 * itemsize(dtype);
  const int count = b < 0 || b > width ? width : static_cast<int>(b);
  const auto low = static_cast<uint64_t>(a);
  // clang-format off
  switch (op) {
    case Op::kAdd:         return a + b;
    case Op::kSubtract:    return a - b;
    case Op::kMultiply:    return low * static_cast<uint64_t>(b);
    case Op::kNegative:    return -a;
    case Op::kFloorDivide: return FloorQuotient(a, b);
    case Op::kRemainder:   return b == 0 ? 0 : a - FloorQuotient(a, b) * b;
    case Op::kPow:         return Power(a, b);
    case Op::kMaximum:     return std::max(a, b);
    case Op::kMinimum:     return std::min(a, b);
    case Op::kAbs:         return a < 0 ? -a : a;
    case Op::kAnd:         return a & b;
    case Op::kOr:          return a | b;
    case Op::kXor:         return a ^ b;
    case Op::kNot:         return dtype == bool_ ? 1 - a : ~a;
    case Op::kShiftLeft:   return count == width ? 0 : low << count;
    case Op::kShiftRight:  return a >> count;
    default:               TARRY_UNREACHABLE();
  }
  // clang-format on
}

Literal Cast(Literal x, DType from, DType to) {
  if (IsFloat(from)) return Literal::FromDouble(x.as_double(), to);
  if (from != u64 || !IsFloat(to)) return Literal::FromInt(x.as_int(), to);
  if (to == f32) return Literal::FromDouble(static_cast<float>(x.bits), to);
  return Literal::FromDouble(static_cast<double>(x.bits), to);
}

}  // namespace

Literal ApplyScalar(Op op, DType taken, DType given, const ScalarOperands& x) {
  if (op == Op::kCast) return Cast(x[0], taken, given);
  if (op == Op::kBitcast) {
    uint64_t bytes = 0;
    x[0].Write(&bytes, taken);
    return Literal::Read(&bytes, given);
  }
  if (op == Op::kPhiloxLow || op == Op::kPhiloxHigh) {
    return {Philox(x, op == Op::kPhiloxHigh)};
  }
  if (op == Op::kWhere) return x[0].bits != 0 ? x[1] : x[2];
  const bool compares = Info(op).gives == Gives::kBool;
  if (IsFloat(taken)) {
    if (compares) return {Compare(op, x[0].as_double(), x[1].as_double())};
    return Literal::FromDouble(taken == f64
                                   ? ApplyFloat<double, long double>(op, x)
                                   : ApplyFloat<float, double>(op, x),
                               given);
  }
  const Integer a = ToInteger(x[0], taken);
  const Integer b = ToInteger(x[1], taken);
  if (compares) return {Compare(op, a, b)};
  return Literal::FromInt(static_cast<int64_t>(ApplyInteger(op, taken, a, b)),
                          given);
}

}  // namespace tarry::ir::reference
