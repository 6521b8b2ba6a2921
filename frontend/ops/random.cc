#include "tarry/random.h"

#include <cmath>
#include <numbers>

#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/random_draw.h"
#include "tarry/indexing.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"
#include "tarry/sorting.h"

namespace tarry::random {
namespace {

using frontend::Draw;
using frontend::Fail;
using frontend::ScalarText;
using frontend::UnitInterval;
using Wide = __int128;

// The type in which a draw of `dtype` is computed.
DType FloatType(std::string_view op, DType dtype) {
  if (!ir::IsFloat(dtype)) {
    Fail<DTypeError>(op, "gives real floats, but the dtype is ", name(dtype));
  }
  return ir::ComputeType(dtype);
}

Array UpperWord(const Array& bits) {
  return bits >> frontend::Constant(32, u64, {}, frontend::DeviceOf(bits));
}

Array LowerWord(const Array& bits) { return astype(astype(bits, u32), u64); }

// In (0, 1], and fine near 0, where a logarithm makes a distribution's tail.
Array Positive(const Array& bits, DType dtype) {
  if (dtype == f64) return (astype(bits, f64) + 0.5) * 0x1p-64;
  return (astype(astype(bits, u32), f32) + 0.5) * 0x1p-32;
}

// The upper 64 bits of a 128-bit product.
Array MultiplyHigh(const Array& a, uint64_t b) {
  const uint64_t b_low = b & 0xffffffff;
  const uint64_t b_high = b >> 32;
  const Array middle = UpperWord(a) * b_low + UpperWord(LowerWord(a) * b_low);
  return UpperWord(a) * b_high + UpperWord(middle) +
         UpperWord(LowerWord(a) * b_high + LowerWord(middle));
}

// The bits as a fraction, times `count`. With 32 bits or more to spare, no
// value is favoured by more than one part in 2^32.
Array Below(const Draw& draw, Wide count) {
  const Array bits = draw.Low();
  const auto n = static_cast<uint64_t>(count);
  if (n == 0) return draw.Low();  // All 2^64.
  if (n <= uint64_t{1} << 32) {
    return UpperWord(UpperWord(bits) * n + UpperWord(LowerWord(bits) * n));
  }
  const Array fraction = bits * n;
  const Array carry = fraction + MultiplyHigh(draw.High(), n) < fraction;
  return MultiplyHigh(bits, n) + astype(carry, u64);
}

Wide ToWide(Scalar value) {
  return value.held_as() == u64 ? Wide{value.bits()}
                                : Wide{static_cast<int64_t>(value.bits())};
}

[[noreturn]] void FailBounds(std::string_view op, Scalar low, Scalar high) {
  Fail<ValueError>(op, "low, ", ScalarText(low), ", must be below high, ",
                   ScalarText(high));
}

}  // namespace

Array bits(Key key, const Shape& shape) {
  return Draw("bits", key, shape).Low();
}

Array uniform(Key key, const Shape& shape, DType dtype, const Operand& low,
              const Operand& high) {
  const DType wide = FloatType("uniform", dtype);
  const Draw draw("uniform", key, shape, {low, high});
  draw.CheckRange("low", low, -ir::LargestFinite(dtype),
                  ir::LargestFinite(dtype));
  draw.CheckRange("high", high, -ir::LargestFinite(dtype),
                  ir::LargestFinite(dtype));
  if (low.array() == nullptr && high.array() == nullptr) {
    const auto rounded = [&](const Operand& bound) {
      return frontend::ToLiteral("uniform", bound.scalar(), dtype).as_double();
    };
    if (rounded(low) >= rounded(high)) {
      FailBounds("uniform", low.scalar(), high.scalar());
    }
    draw.CheckRange("high - low", rounded(high) - rounded(low), 0,
                    ir::LargestFinite(wide));
  }
  const Array from = draw.Parameter(low, dtype);
  const Array to = draw.Parameter(high, dtype);
  const Array width = astype(to, wide) - astype(from, wide);
  const Array values = astype(
      UnitInterval(draw.Low(), wide) * width + astype(from, wide), dtype);
  // What rounds up to `high` makes up for the half step that `low` lacks.
  return where(values >= to, from, values);
}

// By the Box-Muller transform.
Array normal(Key key, const Shape& shape, DType dtype, const Operand& loc,
             const Operand& scale) {
  const DType wide = FloatType("normal", dtype);
  const Draw draw("normal", key, shape, {loc, scale});
  draw.CheckRange("loc", loc, -ir::LargestFinite(dtype),
                  ir::LargestFinite(dtype));
  draw.CheckRange("scale", scale, 0, ir::LargestFinite(dtype));
  const Array bits = draw.Low();
  const Array turn =
      UnitInterval(wide == f64 ? draw.High() : UpperWord(bits), wide);
  const Array values = sqrt(log(Positive(bits, wide)) * -2) *
                       cos((turn - 0.5) * (2 * std::numbers::pi));
  return astype(
      values * draw.Parameter(scale, wide) + draw.Parameter(loc, wide), dtype);
}

Array exponential(Key key, const Shape& shape, DType dtype,
                  const Operand& scale) {
  const DType wide = FloatType("exponential", dtype);
  const Draw draw("exponential", key, shape, {scale});
  draw.CheckRange("scale", scale, 0, ir::LargestFinite(dtype));
  return astype(
      abs(log(Positive(draw.Low(), wide))) * draw.Parameter(scale, wide),
      dtype);
}

Array integers(Key key, const Shape& shape, Scalar low, Scalar high,
               DType dtype) {
  constexpr std::string_view kOp = "integers";
  if (!ir::IsInteger(dtype)) {
    Fail<DTypeError>(kOp, "gives integers, but the dtype is ", name(dtype));
  }
  if (low.held_as() > u64 || high.held_as() > u64) {
    Fail<DTypeError>(kOp, "the bounds must be integers");
  }
  const Wide count = ToWide(high) - ToWide(low);
  if (count <= 0) FailBounds(kOp, low, high);
  const Wide last = ToWide(high) - 1;
  frontend::ToLiteral(kOp, low, dtype);
  frontend::ToLiteral(kOp,
                      last < 0 ? Scalar(static_cast<int64_t>(last))
                               : Scalar(static_cast<uint64_t>(last)),
                      dtype);
  return astype(Below(Draw(kOp, key, shape), count) + low.bits(), dtype);
}

Array bernoulli(Key key, const Shape& shape, const Operand& p) {
  const Draw draw("bernoulli", key, shape, {p});
  draw.CheckRange("p", p, 0, 1);
  if (p.array() == nullptr) {
    // In integers, so that a tiny probability is kept.
    return draw.Low() >> 1 <
           static_cast<uint64_t>(p.scalar().as_double() * 0x1p63);
  }
  const DType wide = p.array()->dtype() == f64 ? f64 : f32;
  return UnitInterval(draw.Low(), wide) < draw.Parameter(p, wide);
}

// The winner of a race between exponential times, one for each position.
Array categorical(Key key, const Array& logits, Int axis,
                  const std::optional<Shape>& shape) {
  constexpr std::string_view kOp = "categorical";
  const Array last =
      moveaxis(logits, frontend::CheckAxis(kOp, axis, logits.ndim()), -1);
  if (last.shape(-1) == 0) Fail<ShapeError>(kOp, "there are no categories");
  Shape all = last.shape();
  if (shape) {
    all = *shape;
    all.push_back(last.shape(-1));
  }
  const Draw draw(kOp, key, all, {last});
  const DType wide = logits.dtype() == f64 ? f64 : f32;
  // Short times decide, so they get the fine end. None is infinite.
  const Array time = -log1p(-minimum(Positive(draw.Low(), wide),
                                     wide == f64 ? 1 - 0x1p-53 : 1 - 0x1p-24));
  // Beside large logits the noise would be rounded away.
  const Array values = astype(last, wide);
  const Array top = max(values, -1, keepdims);
  return argmax(where(values == top, 0, values - top) - log(time), -1);
}

Array permutation(Key key, Int n) {
  // Ties, which keep their order, touch one pair in 2^64.
  return argsort(Draw("permutation", key, {n}).Low());
}

Array permutation(Key key, const Array& x, Int axis) {
  const int along = frontend::CheckAxis("permutation", axis, x.ndim());
  const Scope beside{x.device()};
  return take(x, permutation(key, x.shape(along)), along);
}

}  // namespace tarry::random
