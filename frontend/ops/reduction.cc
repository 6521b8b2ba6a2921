#include "tarry/reduction.h"

#include <algorithm>
#include <utility>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "tarry/creation.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry {
namespace {

using frontend::Fail;
using frontend::InMask;
using frontend::ShapeOf;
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

Array Reduce(std::string_view op, Combiner combiner, const Array& x,
             const Axes& axes, KeepDims keep) {
  const int64_t mask = frontend::AxisMask(op, axes, x.ndim());
  if (combiner > Combiner::kProd && ReducedCount(op, x, axes) == 0) {
    Fail<ShapeError>(op, "has no value over an empty axis, in shape ",
                     frontend::ShapeText(ShapeOf(x)));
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
    return Reduce(op, combiner, astype(x, bool_), axes, keep);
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
  if (ir::IsFloat(x.dtype())) return x;
  return astype(x, ir::IsUnsigned(x.dtype()) ? u64 : i64);
}

DType MeanDType(const Array& x) { return frontend::PromoteToFloat({x}); }

// This and Variance give f32 for f16 and bf16, so that those are rounded once.
Array Mean(std::string_view op, const Array& x, const Axes& axes,
           KeepDims keep) {
  const Array wide = astype(x, ir::ComputeType(MeanDType(x)));
  return Reduce(op, Combiner::kSum, wide, axes, keep) /
         ReducedCount(op, x, axes);
}

Array Variance(std::string_view op, const Array& x, const Axes& axes,
               Correction correction, KeepDims keep) {
  const Array wide = astype(x, ir::ComputeType(MeanDType(x)));
  const Array deviation = wide - Mean(op, wide, axes, keepdims);
  const double count = static_cast<double>(ReducedCount(op, x, axes));
  return Reduce(op, Combiner::kSum, deviation * deviation, axes, keep) /
         std::max(count - correction.value, 0.0);
}

Array Scan(std::string_view op, Combiner combiner, const Array& x,
           std::optional<Int> axis, std::optional<DType> dtype,
           IncludeInitial initial) {
  if (!axis && x.ndim() > 1) {
    Fail<ShapeError>(op, "needs an axis for shape ",
                     frontend::ShapeText(ShapeOf(x)));
  }
  const Array terms = ToAccumulator(op, axis ? x : ravel(x), dtype);
  const int along = frontend::CheckAxis(op, axis.value_or(0), terms.ndim());
  Array scan =
      frontend::Make(op,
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
  return astype(Mean("mean", x, axis, keep), MeanDType(x));
}

Array var(const Array& x, const Axes& axis, Correction correction,
          KeepDims keep) {
  return astype(Variance("var", x, axis, correction, keep), MeanDType(x));
}

Array std(const Array& x, const Axes& axis, Correction correction,
          KeepDims keep) {
  return astype(sqrt(Variance("std", x, axis, correction, keep)), MeanDType(x));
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

}  // namespace tarry
