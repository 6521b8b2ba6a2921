#include "tarry/reduction.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/complex.h"
#include "frontend/ops/default_float.h"
#include "frontend/ops/promotion.h"
#include "tarry/creation.h"
#include "tarry/grad.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry {
namespace {

using frontend::Fail;
using frontend::InMask;
using frontend::ShapeOf;
using frontend::SliceAxis;
using ir::Combiner;

// The shape after a reduction over the axes of `mask`.
ir::Shape ReducedShape(const Array& x, int64_t mask, KeepDims keep) {
  ir::Shape shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!InMask(mask, axis)) {
      shape.push_back(ShapeOf(x)[axis]);
    } else if (keep) {
      shape.push_back(1);
    }
  }
  return shape;
}

// How many elements go into each result.
int64_t ReducedCount(std::string_view op, const Array& x, const Axes& axes) {
  int64_t count = 1;
  for (int64_t axis : frontend::CheckAxes(op, axes, x.ndim())) {
    count *= ShapeOf(x)[axis];
  }
  return count;
}

// A product of complex numbers mixes their parts, which no reduction does, so
// it multiplies halves of each axis until one element is left.
Array ComplexProduct(Array x, int64_t mask) {
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!InMask(mask, axis)) continue;
    if (x.shape(axis) == 0) {
      return frontend::Constant(1, x.dtype(), ReducedShape(x, mask, keepdims),
                                frontend::DeviceOf(x));
    }
    while (x.shape(axis) > 1) {
      const int64_t half = x.shape(axis) / 2;
      const Array pairs = SliceAxis(x, axis, slice(half)) *
                          SliceAxis(x, axis, slice(half, 2 * half));
      x = x.shape(axis) % 2 == 0
              ? pairs
              : concat({pairs, SliceAxis(x, axis, slice(-1, none))}, axis);
    }
  }
  return x;
}

// Likewise, in steps that each double how far back an element reaches.
Array ComplexRunningProduct(Array x, int axis) {
  for (int64_t reach = 1; reach < x.shape(axis); reach *= 2) {
    x = concat({SliceAxis(x, axis, slice(reach)),
                SliceAxis(x, axis, slice(reach, none)) *
                    SliceAxis(x, axis, slice(-reach))},
               axis);
  }
  return x;
}

Array Reduce(std::string_view op, Combiner combiner, const Array& x,
             const Axes& axes, KeepDims keep) {
  const int64_t mask = frontend::AxisMask(op, axes, x.ndim());
  if (combiner > Combiner::kProd && ReducedCount(op, x, axes) == 0) {
    Fail<ShapeError>(op, "has no value over an empty axis, in shape ",
                     frontend::ShapeText(ShapeOf(x)));
  }
  if (combiner > Combiner::kProd) frontend::CheckOrdered(op, x.dtype());
  if (combiner == Combiner::kProd && ir::IsComplex(x.dtype())) {
    return frontend::Reshape(op, ComplexProduct(x, mask),
                             ReducedShape(x, mask, keep));
  }
  if (mask == 0) return ir::GivesIndex(combiner) ? zeros_like(x, i64) : x;
  const Array reduced =
      frontend::Make(op,
                     {.op = ir::Op::kReduce,
                      .dtype = ir::GivesIndex(combiner) ? i64 : x.dtype(),
                      .shape = ReducedShape(x, mask, keepdims),
                      .attrs = {static_cast<int64_t>(combiner), mask}},
                     {&x, 1});
  return frontend::Reshape(op, reduced, ReducedShape(x, mask, keep));
}

Array Quantify(std::string_view op, Combiner combiner, const Array& x,
               const Axes& axes, KeepDims keep) {
  if (ReducedCount(op, x, axes) > 0) {
    return Reduce(op, combiner, frontend::Cast(x, bool_), axes, keep);
  }
  const int64_t mask = frontend::AxisMask(op, axes, x.ndim());
  return frontend::Constant(combiner == Combiner::kMin ? 1 : 0, bool_,
                            ReducedShape(x, mask, keep), frontend::DeviceOf(x));
}

// `x` in the dtype in which it is summed or multiplied.
Array ToAccumulator(std::string_view op, const Array& x,
                    std::optional<DType> dtype) {
  if (dtype == bool_) Fail<DTypeError>(op, "cannot accumulate in bool");
  if (dtype) return astype(x, *dtype);
  if (ir::IsFloat(x.dtype()) || ir::IsComplex(x.dtype())) return x;
  return frontend::Cast(x, ir::IsUnsigned(x.dtype()) ? u64 : i64);
}

DType MeanDType(const Array& x) { return frontend::PromoteToFloat({x}); }

DType SpreadDType(const Array& x) { return frontend::RealType(MeanDType(x)); }

// This and Variance give f32 for f16 and bf16, so that those are rounded once.
Array Mean(std::string_view op, const Array& x, const Axes& axes,
           KeepDims keep) {
  const Array wide = frontend::Cast(x, frontend::StatisticType(x));
  return Reduce(op, Combiner::kSum, wide, axes, keep) /
         ReducedCount(op, x, axes);
}

Array Variance(std::string_view op, const Array& x, const Axes& axes,
               Correction correction, KeepDims keep) {
  const Array wide = frontend::Cast(x, frontend::StatisticType(x));
  const Array deviation = wide - Mean(op, wide, axes, keepdims);
  const double count = static_cast<double>(ReducedCount(op, x, axes));
  return Reduce(op, Combiner::kSum, frontend::SquaredMagnitude(deviation), axes,
                keep) /
         std::max(count - correction.value, 0.0);
}

// A root has no slope at zero. Zero is a subgradient of the norms made of one.
Array FlatAtZero(const Array& root) {
  return frontend::WithGradientOf(root,
                                  [&] { return where(root == 0, 0, root); });
}

// f64 has no wider type. So large and small terms are scaled by powers of two,
// and summed apart in the same pass (Blue, 1978).
Array RootOfSquaresInDoubles(const Array& size, const Axes& axis,
                             KeepDims keep) {
  constexpr double kEdge = 0x1p450;
  constexpr double kScale = 0x1p600;
  const auto root = [&](const Array& chosen, double by) {
    return sqrt(sum(square(where(chosen, size, 0) * by), axis, keep)) / by;
  };
  const Array large = size > kEdge;
  const Array small = size < 1 / kEdge;
  const Array middle = root(!(large | small), 1);
  return where(
      isnan(middle), middle,
      hypot(hypot(root(large, 1 / kScale), middle), root(small, kScale)));
}

// No square overflows or vanishes on the way.
Array RootOfSquares(const Array& x, const Axes& axis, KeepDims keep) {
  const Array wide = frontend::Cast(x, frontend::StatisticType(x));
  if (x.dtype() == f16 ||
      frontend::KindRank(x.dtype()) < frontend::KindRank(f32)) {
    return FlatAtZero(sqrt(sum(wide * wide, axis, keep)));
  }
  Array root;
  if (frontend::IsDouble(wide.dtype())) {
    root = RootOfSquaresInDoubles(abs(wide), axis, keep);
  } else {
    const Array doubles = frontend::Converted("norm", wide);
    root = frontend::Cast(
        sqrt(sum(frontend::SquaredMagnitude(doubles), axis, keep)), f32);
  }
  const ir::Shape kept =
      ReducedShape(x, frontend::AxisMask("norm", axis, x.ndim()), keepdims);
  return frontend::WithGradient(
      root, {wide},
      [kept](const Array& g, const Array& y, absl::Span<const Array> in, int) {
        const Array size = frontend::Reshape("norm", y, kept);
        return where(size == 0, 0,
                     frontend::Reshape("norm", g, kept) * (in[0] / size));
      });
}

// The terms are divided by the one that counts most, so that no power
// overflows.
Array RootOfPowers(const Array& size, double p, const Axes& axis,
                   KeepDims keep) {
  if (p == 1) return sum(size, axis, keep);
  if (size.size() == 0) return pow(sum(size, axis, keep), 1 / p);
  const Array most = stop_gradient(p > 0 ? max(size, axis, keepdims)
                                         : min(size, axis, keepdims));
  const Array unit = where(isfinite(most) & (most > 0), most, 1);
  const Array root =
      FlatAtZero(unit * pow(sum(pow(size / unit, p), axis, keepdims), 1 / p));
  return keep ? root : squeeze(root, axis);
}

Array Scan(std::string_view op, Combiner combiner, const Array& x,
           std::optional<Int> axis, std::optional<DType> dtype,
           IncludeInitial initial) {
  if (!axis && x.ndim() > 1) {
    Fail<ShapeError>(op, "needs an axis for shape ",
                     frontend::ShapeText(ShapeOf(x)));
  }
  if (combiner > Combiner::kProd) frontend::CheckOrdered(op, x.dtype());
  Array terms = axis ? x : ravel(x);
  if (combiner <= Combiner::kProd) terms = ToAccumulator(op, terms, dtype);
  const int along = frontend::CheckAxis(op, axis.value_or(0), terms.ndim());
  Array scan =
      combiner == Combiner::kProd && ir::IsComplex(terms.dtype())
          ? ComplexRunningProduct(terms, along)
          : frontend::Make(op,
                           {.op = ir::Op::kScan,
                            .dtype = terms.dtype(),
                            .shape = frontend::CopyShape(ShapeOf(terms)),
                            .attrs = {static_cast<int64_t>(combiner), along}},
                           {&terms, 1});
  if (!initial) return scan;
  std::vector<PadWidth::Pair> widths(scan.ndim(), {0, 0});
  widths[along].before = 1;
  return pad(scan, widths, combiner == Combiner::kProd ? 1 : 0);
}

}  // namespace

Array sum(const Array& x, const Axes& axis, std::optional<DType> dtype,
          KeepDims keep) {
  return Reduce("sum", Combiner::kSum, ToAccumulator("sum", x, dtype), axis,
                keep);
}

Array prod(const Array& x, const Axes& axis, std::optional<DType> dtype,
           KeepDims keep) {
  return Reduce("prod", Combiner::kProd, ToAccumulator("prod", x, dtype), axis,
                keep);
}

Array max(const Array& x, const Axes& axis, KeepDims keep) {
  return Reduce("max", Combiner::kMax, x, axis, keep);
}

Array min(const Array& x, const Axes& axis, KeepDims keep) {
  return Reduce("min", Combiner::kMin, x, axis, keep);
}

Array max(const Array& x, const Axes& axis, KeepDims keep,
          const Operand& initial) {
  if (ReducedCount("max", x, axis) > 0)
    return maximum(max(x, axis, keep), initial);
  return zeros_like(any(x, axis, keep), x.dtype()) + initial;
}

Array min(const Array& x, const Axes& axis, KeepDims keep,
          const Operand& initial) {
  if (ReducedCount("min", x, axis) > 0)
    return minimum(min(x, axis, keep), initial);
  return zeros_like(any(x, axis, keep), x.dtype()) + initial;
}

Array argmax(const Array& x, const Axes& axis, KeepDims keep) {
  return Reduce("argmax", Combiner::kArgMax, x, axis, keep);
}

Array argmin(const Array& x, const Axes& axis, KeepDims keep) {
  return Reduce("argmin", Combiner::kArgMin, x, axis, keep);
}

Array any(const Array& x, const Axes& axis, KeepDims keep) {
  return Quantify("any", Combiner::kMax, x, axis, keep);
}

Array all(const Array& x, const Axes& axis, KeepDims keep) {
  return Quantify("all", Combiner::kMin, x, axis, keep);
}

Array mean(const Array& x, const Axes& axis, KeepDims keep) {
  return frontend::RoundStatistic(x, Mean("mean", x, axis, keep), MeanDType(x));
}

Array var(const Array& x, const Axes& axis, Correction correction,
          KeepDims keep) {
  return frontend::RoundStatistic(x, Variance("var", x, axis, correction, keep),
                                  SpreadDType(x));
}

Array std(const Array& x, const Axes& axis, Correction correction,
          KeepDims keep) {
  return frontend::RoundStatistic(
      x, FlatAtZero(sqrt(Variance("std", x, axis, correction, keep))),
      SpreadDType(x));
}

Array cumulative_sum(const Array& x, std::optional<Int> axis,
                     std::optional<DType> dtype, IncludeInitial initial) {
  return Scan("cumulative_sum", Combiner::kSum, x, axis, dtype, initial);
}

Array cumsum(const Array& x, std::optional<Int> axis,
             std::optional<DType> dtype) {
  return Scan("cumsum", Combiner::kSum, axis ? x : ravel(x), axis, dtype,
              IncludeInitial(false));
}

Array cumulative_prod(const Array& x, std::optional<Int> axis,
                      std::optional<DType> dtype, IncludeInitial initial) {
  return Scan("cumulative_prod", Combiner::kProd, x, axis, dtype, initial);
}

Array cumprod(const Array& x, std::optional<Int> axis,
              std::optional<DType> dtype) {
  return Scan("cumprod", Combiner::kProd, axis ? x : ravel(x), axis, dtype,
              IncludeInitial(false));
}

Array cumulative_max(const Array& x, std::optional<Int> axis) {
  return Scan("cumulative_max", Combiner::kMax, x, axis, none,
              IncludeInitial(false));
}

Array cumulative_min(const Array& x, std::optional<Int> axis) {
  return Scan("cumulative_min", Combiner::kMin, x, axis, none,
              IncludeInitial(false));
}

Array count_nonzero(const Array& x, const Axes& axis, KeepDims keep) {
  return Reduce("count_nonzero", Combiner::kSum,
                frontend::Cast(frontend::Cast(x, bool_), i64), axis, keep);
}

Array logsumexp(const Array& x, const Axes& axis, KeepDims keep) {
  constexpr std::string_view kOp = "logsumexp";
  const Array wide = frontend::Cast(x, frontend::StatisticType(x));
  if (ReducedCount(kOp, x, axis) == 0)
    return frontend::Cast(log(sum(wide, axis, keep)), MeanDType(x));
  const Array top =
      stop_gradient(Reduce(kOp, Combiner::kMax, wide, axis, keepdims));
  const Array total = log(sum(exp(wide - top), axis, keepdims)) + top;
  // An infinite maximum is the answer, and has made the sum NaN.
  const Array result =
      frontend::Cast(where(isfinite(top), total, top), MeanDType(x));
  return keep ? result : squeeze(result, axis);
}

Array norm(const Array& x, std::optional<double> ord, const Axes& axis,
           KeepDims keep) {
  const size_t axes = frontend::CheckAxes("norm", axis, x.ndim()).size();
  if (ord && axes != 1) {
    Fail<ShapeError>("norm", "with an order, takes one axis, but got ", axes,
                     "; give an axis, or ravel()");
  }
  const double p = ord.value_or(2);
  const Array wide = frontend::Cast(x, frontend::StatisticType(x));
  Array result;
  if (p == 2) {
    result = RootOfSquares(x, axis, keep);
  } else if (p == 0) {
    result = count_nonzero(x, axis, keep);
  } else if (std::isinf(p)) {
    result = Reduce("norm", p > 0 ? Combiner::kMax : Combiner::kMin, abs(wide),
                    axis, keep);
  } else {
    result = RootOfPowers(abs(wide), p, axis, keep);
  }
  return frontend::Like(x, frontend::Cast(result, SpreadDType(x)));
}

Array diff(const Array& x, Int n, Int axis, std::optional<Operand> prepend,
           std::optional<Operand> append) {
  // Each order is an operation, and rounding has swamped the result long
  // before.
  constexpr int64_t kMaxOrder = 1000;
  const int along = frontend::CheckAxis("diff", axis, x.ndim());
  if (n < 0 || n > kMaxOrder) {
    Fail<ValueError>("diff", "n is ", int64_t{n}, ", not between 0 and ",
                     kMaxOrder);
  }
  if (n == 0) return x;
  const auto edge = [&](const Operand& value) {
    const Array values =
        frontend::ToArray("diff", value, frontend::Promote("diff", {x, value}),
                          frontend::DeviceOf(x));
    Shape shape = x.shape();
    shape[along] = 1;
    return values.ndim() == 0 ? broadcast_to(values, shape) : values;
  };
  std::vector<Array> parts = {x};
  if (prepend) parts.insert(parts.begin(), edge(*prepend));
  if (append) parts.push_back(edge(*append));
  Array y = concat(parts, along);
  for (int64_t i = 0; i < n; ++i) {
    const Array later = SliceAxis(y, along, slice(1, none));
    const Array earlier = SliceAxis(y, along, slice(-1));
    y = y.dtype() == bool_ ? later != earlier : later - earlier;
  }
  return y;
}

}  // namespace tarry
