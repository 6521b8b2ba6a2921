#include "tarry/linalg.h"

#include <utility>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/promotion.h"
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
  const Array terms =
      expand_dims(astype(a, wide), -1) * expand_dims(astype(b, wide), -3);
  return wide == bool_ ? any(terms, -2)
                       : astype(sum(terms, -2, wide), a.dtype());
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
  if (!ir::IsFloat(a.dtype()) || (m == 1 && n == 1)) return SumOfProducts(a, b);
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
      Product(op, astype(row ? expand_dims(x1, 0) : x1, dtype),
              astype(column ? expand_dims(x2, 1) : x2, dtype));
  ir::Shape shape = frontend::CopyShape(Leading(product, 2));
  if (!row) shape.push_back(product.shape(-2));
  if (!column) shape.push_back(product.shape(-1));
  return Reshape(op, product, shape);
}

}  // namespace

Array matmul(const Array& x1, const Array& x2) {
  return Matmul("matmul", x1, x2);
}

Array dot(const Array& x1, const Array& x2) {
  if (x1.ndim() == 0 || x2.ndim() == 0) return x1 * x2;
  if (x2.ndim() <= 2) return Matmul("dot", x1, x2);
  CheckFactors("dot", x1, x2);
  const Array columns = moveaxis(x2, -2, 0);
  const ir::ShapeSpan kept = ShapeOf(columns).subspan(1);
  const Array matrix =
      Reshape("dot", columns, {x1.shape(-1), ir::ElementCount(kept)});
  return Reshape("dot", Matmul("dot", x1, matrix),
                 Joined(Leading(x1, 1), kept));
}

Array outer(const Array& x1, const Array& x2) {
  return expand_dims(ravel(x1), 1) * ravel(x2);
}

}  // namespace tarry
