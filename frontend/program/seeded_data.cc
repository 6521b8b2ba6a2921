// Inputs are made on their device by hashing each element's position, since a
// host generator and a copy would take longer than most programs. Seeds, bounds
// and sizes are kernel arguments, so a few kernels serve every input.

#include <cmath>
#include <numbers>

#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "frontend/program/inputs.h"
#include "frontend/program/numbers.h"
#include "tarry/creation.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry::frontend {
namespace {

// FNV-1a.
uint64_t Seed(std::string_view name) {
  uint64_t hash = 0xcbf29ce484222325;
  for (char c : name) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return hash;
}

// The first `count` outputs of SplitMix64.
Array RandomBits(uint64_t seed, int64_t count) {
  Array z = arange(count, u64) * 0x9e3779b97f4a7c15 + seed;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

// The low 32 bits as a fraction in (0, 1].
Array Fraction(const Array& bits, DType dtype) {
  return (astype(astype(bits, u32), dtype) + 0.5) * 0x1p-32;
}

// By the Box-Muller transform.
Array Normal(const Array& bits, double mean, double deviation, DType dtype) {
  const DType wide = ir::ComputeType(dtype);
  const Array radius = sqrt(log(Fraction(bits >> 32, wide)) * -2);
  const Array angle = (Fraction(bits, wide) - 0.5) * (2 * std::numbers::pi);
  return astype(radius * cos(angle) * deviation + mean, dtype);
}

Array Uniform(const Array& bits, double low, double high, DType dtype) {
  const Array values = astype(
      Fraction(bits, ir::ComputeType(dtype)) * (high - low) + low, dtype);
  // Rounding may reach the upper bound.
  return where(values < high, values, low);
}

Array Integers(const Array& bits, Scalar low, Scalar high, DType dtype) {
  const Scalar last = NumberOperation("-", high, 1);
  ToLiteral("randint", low, dtype);
  ToLiteral("randint", last, dtype);
  const Array values = bits % NumberOperation("-", high, low) + low.bits();
  return astype(ir::IsFloat(dtype) ? astype(values, i64) : values, dtype);
}

void CheckDistribution(const Distribution& distribution, DType dtype) {
  const auto [kind, a, b] = distribution;
  const std::string_view op = kind == Distribution::kNormal    ? "normal"
                              : kind == Distribution::kUniform ? "uniform"
                                                               : "randint";
  if (kind != Distribution::kIntegers && !ir::IsFloat(dtype)) {
    Fail<DTypeError>(op, "gives floats, but the input is ", name(dtype),
                     "; use randint()");
  }
  if (kind == Distribution::kIntegers &&
      (a.held_as() == f64 || b.held_as() == f64)) {
    Fail<DTypeError>(op, "the bounds must be integers");
  }
  if (!std::isfinite(a.as_double()) || !std::isfinite(b.as_double())) {
    Fail<ValueError>(op, "the arguments must be finite");
  }
  if (kind != Distribution::kNormal && NumberOperation("<", a, b).bits() == 0) {
    Fail<ValueError>(op, "low, ", ScalarText(a), ", must be below high, ",
                     ScalarText(b));
  }
}

}  // namespace

Array SeededData(std::string_view name, const ArrayType& type,
                 Distribution distribution) {
  const DType dtype = type.dtype;
  if (distribution.kind == Distribution::kDefault) {
    distribution = ir::IsFloat(dtype) ? Distribution{Distribution::kNormal}
                                      : Distribution{Distribution::kIntegers, 0,
                                                     dtype == bool_ ? 2 : 100};
  }
  CheckDistribution(distribution, dtype);
  const Scope same_in_every_mode{Math::standard};
  const Array bits = RandomBits(Seed(name), ir::ElementCount(type.shape));
  const auto [kind, a, b] = distribution;
  return reshape(kind == Distribution::kIntegers ? Integers(bits, a, b, dtype)
                 : kind == Distribution::kNormal
                     ? Normal(bits, a.as_double(), b.as_double(), dtype)
                     : Uniform(bits, a.as_double(), b.as_double(), dtype),
                 type.shape);
}

}  // namespace tarry::frontend
