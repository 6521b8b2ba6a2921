// The functions of tarry/numeric.h that slide along an axis.

#include <algorithm>
#include <utility>

#include "frontend/grad/nodes.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/numeric.h"
#include "tarry/operators.h"

namespace tarry {
namespace {

using frontend::Cast;
using frontend::Fail;
using frontend::TypeText;

// `late` says which way to round where "same" has no middle.
Array Convolve(std::string_view op, Array a, Array v, Overlap mode, bool late) {
  if (a.ndim() > 1 || v.ndim() > 1 || a.size() == 0 || v.size() == 0) {
    Fail<ShapeError>(op, "takes two vectors that are not empty, but got ",
                     TypeText(a), " and ", TypeText(v));
  }
  if (a.size() < v.size()) std::swap(a, v);
  const int64_t reach = v.size() - 1;
  const int64_t before = mode == Overlap::full    ? reach
                         : mode == Overlap::valid ? 0
                                                  : (reach + int{!late}) / 2;
  const int64_t after = mode == Overlap::same ? reach - before : before;
  const auto windows = [&](const Array& x) {
    return sliding_window_view(frontend::PadAxis(x, 0, before, after),
                               v.size());
  };
  const DType dtype = frontend::Promote(op, a.dtype(), v.dtype());
  const DType wide = ir::ComputeType(dtype);
  const Array signal = Cast(op, ravel(a), wide);
  Array terms = windows(signal) * flip(Cast(op, ravel(v), wide));
  // What lies beyond the ends is no zero, which would make NaN of an infinity.
  if (mode != Overlap::valid) {
    terms = where(windows(frontend::Constant(1, bool_, {a.size()},
                                             frontend::DeviceOf(a))),
                  terms, frontend::Number(0, terms));
  }
  return dtype == bool_ ? any(terms, -1) : Cast(sum(terms, -1), dtype);
}

Array Part(const Array& x, std::optional<Int> start, std::optional<Int> stop) {
  return x(ellipsis, slice(start, stop));
}

}  // namespace

Array convolve(const Array& a, const Array& v, Overlap mode) {
  return Convolve("convolve", a, v, mode, false);
}

Array correlate(const Array& a, const Array& v, Overlap mode) {
  return Convolve("correlate", a, flip(conj(v)), mode, a.size() < v.size());
}

// Each slope is that of the parabola through three neighbouring points.
Array gradient(const Array& f, const Operand& spacing, Int axis,
               Int edge_order) {
  constexpr std::string_view kOp = "gradient";
  const int along = frontend::CheckAxis(kOp, axis, f.ndim());
  if (edge_order != 1 && edge_order != 2)
    Fail<ValueError>(kOp, "edge_order is 1 or 2, but got ",
                     int64_t{edge_order});
  if (f.shape(along) <= edge_order) {
    Fail<ShapeError>(kOp, "needs ", edge_order + 1, " points along axis ",
                     along, ", but got ", TypeText(f));
  }
  const Array y =
      moveaxis(Cast(kOp, f, frontend::PromoteToFloat({f})), along, -1);
  const Array* points = spacing.array();
  const bool even = points == nullptr || points->ndim() == 0;
  if (!even && (points->ndim() != 1 || points->size() != y.shape(-1))) {
    Fail<ShapeError>(kOp, "the coordinates ", TypeText(*points),
                     " do not match axis ", along, " of ", TypeText(f));
  }
  const Array steps = even ? Array() : diff(*points);
  const Array chords = even ? diff(y) / spacing : diff(y) / steps;
  const Array bend = diff(chords);
  // The share of the first of each two neighbouring steps.
  const Array first = even ? Array()
                           : Part(steps, none, -1) /
                                 (Part(steps, none, -1) + Part(steps, 1, none));
  const Array middle =
      even ? (Part(y, 2, none) - Part(y, none, -2)) / spacing * 0.5
           : Part(chords, none, -1) + bend * first;
  Array low = Part(chords, none, 1);
  Array high = Part(chords, -1, none);
  if (edge_order == 2) {
    low -= even ? Part(bend, none, 1) * 0.5 : Part(bend * first, none, 1);
    high +=
        even ? Part(bend, -1, none) * 0.5 : Part(bend * (1 - first), -1, none);
  }
  return moveaxis(concat({low, middle, high}, -1), -1, along);
}

Array trapezoid(const Array& y, const std::optional<Array>& x,
                const Operand& dx, Int axis) {
  constexpr std::string_view kOp = "trapezoid";
  const int along = frontend::CheckAxis(kOp, axis, y.ndim());
  const Array heights = moveaxis(Cast(kOp, y,
                                      x ? frontend::PromoteToFloat({y, *x})
                                        : frontend::PromoteToFloat({y, dx})),
                                 along, -1);
  const Array means = (Part(heights, 1, none) + Part(heights, none, -1)) * 0.5;
  if (!x) return sum(moveaxis(means, -1, along) * dx, along);
  const Array points = x->ndim() == 1 ? *x : moveaxis(*x, {axis}, -1);
  if (points.shape(-1) != heights.shape(-1)) {
    Fail<ShapeError>(kOp, "the points ", TypeText(*x), " do not match axis ",
                     along, " of ", TypeText(y));
  }
  return sum(means * diff(points), -1);
}

}  // namespace tarry
