#include "tarry/numeric.h"

#include <algorithm>
#include <limits>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/ops/promotion.h"
#include "tarry/creation.h"
#include "tarry/dtype_info.h"
#include "tarry/elementwise.h"
#include "tarry/indexing.h"
#include "tarry/linalg.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/sorting.h"

namespace tarry {
namespace {

using frontend::Fail;
using frontend::TypeText;

Array AsItIs(std::string_view op, const Operand& x, DType dtype,
             runtime::Device& device) {
  const bool widens = x.array() != nullptr &&
                      frontend::IsSingle(x.array()->dtype()) &&
                      frontend::IsDouble(dtype);
  return widens ? astype(*x.array(), dtype)
                : frontend::ToArray(op, x, dtype, device);
}

Array Close(std::string_view op, const Operand& a, const Operand& b,
            double rtol, double atol, EqualNan nans) {
  DType dtype = frontend::PromoteToCompare(op, {a, b});
  // f32 would merge large integers, and the default tolerances vanish in a
  // half.
  dtype = frontend::KindRank(dtype) < frontend::KindRank(f32)
              ? f64
              : ir::ComputeType(dtype);
  runtime::Device& device = frontend::DeviceOf({a, b});
  // A tolerance is there to allow for rounding, a default type's too.
  const Array x = AsItIs(op, a, dtype, device);
  const Array y = AsItIs(op, b, dtype, device);
  frontend::Broadcast(op, frontend::ShapeOf(x), frontend::ShapeOf(y));
  const Array close =
      ((abs(x - y) <= atol + rtol * abs(y)) & isfinite(y)) | (x == y);
  return nans ? close | (isnan(x) & isnan(y)) : close;
}

// With a row for each variable, less its mean.
Array Deviations(std::string_view op, const Array& m,
                 const std::optional<Array>& y) {
  for (const Array& x : {m, y.value_or(m)}) {
    if (x.ndim() < 1 || x.ndim() > 2 || x.shape(-1) != m.shape(-1)) {
      Fail<ShapeError>(
          op, "takes vectors or matrices with rows of one length, but got ",
          TypeText(m), y ? " and " + TypeText(*y) : "");
    }
  }
  const auto centred = [&](const Array& x) {
    const DType dtype = frontend::PromoteToFloat({m, y.value_or(m)});
    const Array wide = frontend::Cast(
        vstack({x}), result_type(frontend::StatisticType(x), dtype));
    return frontend::Cast(wide - mean(wide, 1, keepdims), dtype);
  };
  return y ? vstack({centred(m), centred(*y)}) : centred(m);
}

}  // namespace

Array isclose(const Operand& a, const Operand& b, double rtol, double atol,
              EqualNan nans) {
  return Close("isclose", a, b, rtol, atol, nans);
}

Array allclose(const Operand& a, const Operand& b, double rtol, double atol,
               EqualNan nans) {
  return all(Close("allclose", a, b, rtol, atol, nans));
}

Array nan_to_num(const Array& x, double nan, std::optional<double> posinf,
                 std::optional<double> neginf) {
  if (ir::IsComplex(x.dtype())) {
    return complex(nan_to_num(real(x), nan, posinf, neginf),
                   nan_to_num(imag(x), nan, posinf, neginf));
  }
  if (!ir::IsFloat(x.dtype())) return x;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const FloatInfo limits = finfo(x.dtype());
  return where(isnan(x), nan,
               where(x == kInfinity, posinf.value_or(limits.max),
                     where(x == -kInfinity, neginf.value_or(limits.min), x)));
}

Array round(const Array& x, Int decimals) {
  if (ir::IsComplex(x.dtype()))
    return complex(round(real(x), decimals), round(imag(x), decimals));
  if (decimals == 0 || (decimals > 0 && !ir::IsFloat(x.dtype())))
    return round(x);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  if (ir::IsFloat(x.dtype())) {
    const Array wide = frontend::Cast(x, ir::ComputeType(x.dtype()));
    const Array whole = round(decimals > 0 ? wide * scale : wide / scale);
    // What overflows has no digits that far down.
    const Array y = decimals > 0
                        ? where(isfinite(whole / scale), whole / scale, wide)
                        : where(whole == 0, whole,
                                where(isfinite(wide), whole * scale, wide));
    return frontend::Cast(y, x.dtype());
  }
  // Integers are rounded exactly.
  if (scale >= 0x1p63) return zeros_like(x);
  const auto unit = static_cast<int64_t>(scale);
  const Array wide = frontend::Cast(x, x.dtype() == u64 ? u64 : i64);
  const Array rest = remainder(wide, unit);
  const Array up = (rest > unit / 2) |
                   ((rest == unit / 2) & ((floor_divide(wide, unit) & 1) != 0));
  return frontend::Cast(where(up, wide - rest + unit, wide - rest), x.dtype());
}

Array interp(const Operand& x, const Array& xp, const Array& fp,
             std::optional<double> left, std::optional<double> right) {
  constexpr std::string_view kOp = "interp";
  if (xp.ndim() != 1 || xp.size() == 0 || xp.shape() != fp.shape()) {
    Fail<ShapeError>(
        kOp,
        "the points need two vectors of one length, which is not 0, but got ",
        TypeText(xp), " and ", TypeText(fp));
  }
  const DType result = frontend::PromoteToFloat({x, xp, fp});
  if (ir::IsComplex(result))
    Fail<DTypeError>(kOp, "takes real numbers, but got ", name(result));
  const DType dtype = ir::ComputeType(result);
  // Places are told apart, and subtracted, before anything is rounded.
  DType fine = result_type(frontend::PromoteToCompare(kOp, {x, xp}), dtype);
  if (!ir::IsFloat(frontend::Promote(kOp, {x, xp}))) fine = f64;
  const auto place = [&](const Operand& given) {
    runtime::Device& device = frontend::DeviceOf(xp);
    return result == f64 ? frontend::ToArray(kOp, given, f64, device)
                         : AsItIs(kOp, given, fine, device);
  };
  const Array at = place(x);
  const Array xs = place(xp);
  const Array ys = frontend::Cast(kOp, fp, dtype);
  const int64_t last = xs.size() - 1;
  // A point has the slope of the line that leaves it, and the last that of the
  // line that reaches it.
  const Array low = clip(searchsorted(xs, at, Side::right) - 1, 0,
                         std::max<int64_t>(last - 1, 0));
  const Array high = minimum(low + 1, last);
  const Array width = xs(high) - xs(low);
  const auto share = [&](const Array& from) {
    return frontend::Cast((at - from) / width, dtype);
  };
  const Array rise = ys(high) - ys(low);
  const Array line = ys(low) + rise * share(xs(low));
  // Beside an infinite height, one end or the other gives it.
  const Array back = ys(high) + rise * share(xs(high));
  const Array end = where(at >= xs(last), ys(last), ys(low));
  Array y = where((at <= xs(low)) | (at >= xs(last)), end,
                  where(!isnan(line), line,
                        where(isnan(back) & (ys(low) == ys(high)) & !isnan(at),
                              ys(low), back)));
  y = frontend::WithGradientOf(y, [&] {
    return where((at < xs(0)) | (at > xs(last)) | (width == 0), end, line);
  });
  if (left) y = where(at < xs(0), *left, y);
  if (right) y = where(at > xs(last), *right, y);
  return frontend::Cast(y, result);
}

Array cov(const Array& m, const std::optional<Array>& y, Correction ddof) {
  const Array d = Deviations("cov", m, y);
  const double count =
      std::max(static_cast<double>(d.shape(1)) - ddof.value, 0.0);
  // A half would overflow before the division.
  const Array wide = frontend::Cast(d, ir::ComputeType(d.dtype()));
  return squeeze(frontend::Cast(
      matmul(wide, matrix_transpose(conj(wide))) / count, d.dtype()));
}

Array corrcoef(const Array& x, const std::optional<Array>& y) {
  const Array d = Deviations("corrcoef", x, y);
  const Array wide = frontend::Cast(d, ir::ComputeType(d.dtype()));
  const Array unit = wide / norm(wide, none, 1, keepdims);
  const Array r = squeeze(
      frontend::Cast(matmul(unit, matrix_transpose(conj(unit))), d.dtype()));
  return ir::IsComplex(r.dtype()) ? r : clip(r, -1, 1);
}

}  // namespace tarry
