#include "tarry/linalg.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry {
namespace {

using frontend::Fail;
using frontend::Reshape;
using frontend::ShapeOf;
using frontend::ShapeText;

ir::Shape Joined(ir::ShapeSpan first, ir::ShapeSpan second) {
  ir::Shape shape = frontend::CopyShape(first);
  shape.insert(shape.end(), second.begin(), second.end());
  return shape;
}

// All but the last `count` axes.
ir::ShapeSpan Leading(const Array& x, int count) {
  return ShapeOf(x).first(x.ndim() - count);
}

void CheckFactors(std::string_view op, const Array& x1, const Array& x2) {
  frontend::CheckDevice(op, frontend::DeviceOf(x1), x2);
  const std::string_view rank0 = " cannot be multiplied: one has no axis";
  const auto fail = [&](const auto&... cause) {
    Fail<ShapeError>(op, "shapes ", ShapeText(ShapeOf(x1)), " and ",
                     ShapeText(ShapeOf(x2)), cause...);
  };
  if (x1.ndim() == 0 || x2.ndim() == 0) fail(rank0);
  const int64_t inner = x2.shape(x2.ndim() == 1 ? -1 : -2);
  if (x1.shape(-1) != inner) {
    fail(" cannot be multiplied: the inner sizes are ", x1.shape(-1), " and ",
         inner);
  }
}

// The product as a sum that the compiler fuses, for what libraries do not have.
Array SumOfProducts(const Array& a, const Array& b) {
  const DType wide = ir::ComputeType(a.dtype());
  const Array terms = expand_dims(frontend::Cast(a, wide), -1) *
                      expand_dims(frontend::Cast(b, wide), -3);
  return wide == bool_
             ? any(terms, -2)
             : frontend::Cast(
                   ir::IsInteger(wide) ? sum(terms, -2, wide) : sum(terms, -2),
                   a.dtype());
}

// Both have at least two axes, and one dtype.
Array Product(std::string_view op, const Array& a, const Array& b) {
  const int64_t m = a.shape(-2);
  const int64_t k = a.shape(-1);
  const int64_t n = b.shape(-1);
  const ir::Shape batch = frontend::Broadcast(op, Leading(a, 2), Leading(b, 2));
  ir::Shape shape = Joined(batch, {m, n});
  frontend::CheckShape(op, shape);
  if (k == 0 || ir::ElementCount(shape) == 0) {
    return frontend::Constant(0, a.dtype(), shape, frontend::DeviceOf(a));
  }
  const bool inexact = ir::IsFloat(a.dtype()) || ir::IsComplex(a.dtype());
  const bool fits_i32 = ir::IsInteger(a.dtype()) && itemsize(a.dtype()) <= 4;
  if (!(inexact || fits_i32) || (m == 1 && n == 1)) return SumOfProducts(a, b);
  if (fits_i32 && a.dtype() != i32) {
    // It wraps alike.
    return frontend::Cast(
        Product(op, frontend::Cast(a, i32), frontend::Cast(b, i32)), a.dtype());
  }
  if (!batch.empty() && b.size() == k * n) {
    // One tall product is faster than many that share a factor.
    return Reshape(
        op,
        Product(op, Reshape(op, a, {a.size() / k, k}), Reshape(op, b, {k, n})),
        shape);
  }
  return frontend::Make(
      op,
      {.op = ir::Op::kMatmul, .dtype = a.dtype(), .shape = std::move(shape)},
      {frontend::BroadcastTo(op, a, Joined(batch, {m, k})),
       frontend::BroadcastTo(op, b, Joined(batch, {k, n}))});
}

Array Matmul(std::string_view op, const Array& x1, const Array& x2) {
  CheckFactors(op, x1, x2);
  const DType dtype = frontend::Promote(op, x1.dtype(), x2.dtype());
  const bool row = x1.ndim() == 1;
  const bool column = x2.ndim() == 1;
  const Array product =
      Product(op, frontend::Cast(row ? expand_dims(x1, 0) : x1, dtype),
              frontend::Cast(column ? expand_dims(x2, 1) : x2, dtype));
  ir::Shape shape = frontend::CopyShape(Leading(product, 2));
  if (!row) shape.push_back(product.shape(-2));
  if (!column) shape.push_back(product.shape(-1));
  return Reshape(op, product, shape);
}

// Sums over the listed axes. The others of `x1` come first in the result.
Array Contract(std::string_view op, const Array& x1, const Array& x2,
               const Axes& axes1, const Axes& axes2) {
  struct Factor {
    ir::Shape summed_axes, other_axes, summed_sizes, other_sizes;
  };
  const auto examine = [&](const Array& x, const Axes& axes) {
    Factor factor = {.summed_axes = frontend::CheckAxes(op, axes, x.ndim())};
    for (int64_t axis : factor.summed_axes)
      factor.summed_sizes.push_back(x.shape(axis));
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (std::ranges::count(factor.summed_axes, axis) > 0) continue;
      factor.other_axes.push_back(axis);
      factor.other_sizes.push_back(x.shape(axis));
    }
    return factor;
  };
  const Factor a = examine(x1, axes1);
  const Factor b = examine(x2, axes2);
  if (a.summed_sizes != b.summed_sizes) {
    Fail<ShapeError>(op, "the summed axes have sizes ",
                     ShapeText(a.summed_sizes), " and ",
                     ShapeText(b.summed_sizes));
  }
  const int64_t depth = ir::ElementCount(a.summed_sizes);
  const Array left =
      Reshape(op, frontend::Permute(x1, Joined(a.other_axes, a.summed_axes)),
              {ir::ElementCount(a.other_sizes), depth});
  const Array right =
      Reshape(op, frontend::Permute(x2, Joined(b.summed_axes, b.other_axes)),
              {depth, ir::ElementCount(b.other_sizes)});
  return Reshape(op,
                 a.summed_axes.empty() ? left * right : Matmul(op, left, right),
                 Joined(a.other_sizes, b.other_sizes));
}

}  // namespace

Array matmul(const Array& x1, const Array& x2) {
  return Matmul("matmul", x1, x2);
}

Array dot(const Array& x1, const Array& x2) {
  if (x1.ndim() == 0 || x2.ndim() == 0) return x1 * x2;
  return Contract("dot", x1, x2, -1, x2.ndim() == 1 ? -1 : -2);
}

Array outer(const Array& x1, const Array& x2) {
  return expand_dims(ravel(x1), 1) * ravel(x2);
}

Array inner(const Array& x1, const Array& x2) {
  if (x1.ndim() == 0 || x2.ndim() == 0) return x1 * x2;
  return Contract("inner", x1, x2, -1, -1);
}

Array kron(const Array& x1, const Array& x2) {
  ir::Shape left;
  ir::Shape right;
  ir::Shape both;
  for (int axis = -std::max(x1.ndim(), x2.ndim()); axis < 0; ++axis) {
    const int64_t a = -axis <= x1.ndim() ? x1.shape(axis) : 1;
    const int64_t b = -axis <= x2.ndim() ? x2.shape(axis) : 1;
    frontend::CheckShape("kron", {a, b});
    left.insert(left.end(), {a, 1});
    right.insert(right.end(), {1, b});
    both.push_back(a * b);
  }
  return Reshape("kron", Reshape("kron", x1, left) * Reshape("kron", x2, right),
                 both);
}

Array vecdot(const Array& x1, const Array& x2, Int axis) {
  const Array a =
      moveaxis(x1, frontend::CheckAxis("vecdot", axis, x1.ndim()), -1);
  const Array b =
      moveaxis(x2, frontend::CheckAxis("vecdot", axis, x2.ndim()), -1);
  if (a.shape(-1) != b.shape(-1)) {
    Fail<ShapeError>("vecdot", "the summed axes have sizes ", a.shape(-1),
                     " and ", b.shape(-1));
  }
  return squeeze(Matmul("vecdot", expand_dims(conj(a), -2), expand_dims(b, -1)),
                 {-2, -1});
}

Array tensordot(const Array& x1, const Array& x2, Int axes) {
  if (axes < 0 || axes > std::min(x1.ndim(), x2.ndim())) {
    Fail<ShapeError>("tensordot", "cannot sum over ", int64_t{axes},
                     " axes of shapes ", ShapeText(ShapeOf(x1)), " and ",
                     ShapeText(ShapeOf(x2)));
  }
  std::vector<int64_t> last(axes);
  std::vector<int64_t> first(axes);
  std::iota(last.begin(), last.end(), -axes);
  std::iota(first.begin(), first.end(), 0);
  return tensordot(x1, x2, last, first);
}

Array tensordot(const Array& x1, const Array& x2, const Axes& axes1,
                const Axes& axes2) {
  return Contract("tensordot", x1, x2, axes1, axes2);
}

Array diagonal(const Array& x, Int offset, Int axis1, Int axis2) {
  const ir::Shape axes =
      frontend::CheckAxes("diagonal", {axis1, axis2}, x.ndim());
  const Array matrices = moveaxis(x, {axes[0], axes[1]}, {-2, -1});
  const int64_t rows = matrices.shape(-2);
  const int64_t columns = matrices.shape(-1);
  const int64_t k = std::clamp<int64_t>(offset, -rows, columns);
  const int64_t count =
      k < 0 ? std::min(rows + k, columns) : std::min(rows, columns - k);
  const int64_t start = k < 0 ? -k * columns : k;
  const Array flat = Reshape("diagonal", matrices,
                             Joined(Leading(matrices, 2), {rows * columns}));
  return flat(ellipsis,
              slice(start, start + count * (columns + 1), columns + 1));
}

Array trace(const Array& x, Int offset, Int axis1, Int axis2) {
  return sum(diagonal(x, offset, axis1, axis2), -1);
}

Array diag(const Array& x, Int k) {
  if (x.ndim() == 2) return diagonal(x, k);
  if (x.ndim() != 1) {
    frontend::Fail<ShapeError>("diag", "takes a vector or a matrix, but got ",
                               frontend::TypeText(x));
  }
  if (k < -ir::kMaxElements || k > ir::kMaxElements) {
    frontend::Fail<ShapeError>("diag", "no matrix has a diagonal ", int64_t{k});
  }
  const int64_t above = std::max<int64_t>(k, 0);
  const int64_t below = std::max<int64_t>(-k, 0);
  const Array columns = pad(x, {above, below});
  const Scope scope{x.device()};
  return where(eye(columns.size(), none, k, bool_), columns,
               zeros_like(columns));
}

Array cross(const Array& x1, const Array& x2, Int axis) {
  const auto parts = [&](const Array& x) {
    const int along = frontend::CheckAxis("cross", axis, x.ndim());
    if (x.shape(along) != 3) {
      frontend::Fail<ShapeError>("cross", "axis ", int64_t{axis}, " of ",
                                 frontend::TypeText(x), " must have size 3");
    }
    return unstack(x, along);
  };
  const std::vector<Array> a = parts(x1);
  const std::vector<Array> b = parts(x2);
  frontend::Broadcast("cross", frontend::ShapeOf(a[0]),
                      frontend::ShapeOf(b[0]));
  return stack({a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                a[0] * b[1] - a[1] * b[0]},
               axis);
}

}  // namespace tarry
