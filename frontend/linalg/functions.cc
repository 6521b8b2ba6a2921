// The functions of tarry/solvers.h that are composed of others: powers and
// norms.

#include <cmath>
#include <vector>

#include "frontend/grad/nodes.h"
#include "frontend/linalg/support.h"
#include "frontend/ops/promotion.h"
#include "tarry/control.h"
#include "tarry/grad.h"

namespace tarry::linalg {
namespace {

using frontend::Fail;
using frontend::Matrices;
using frontend::Sides;

// The degree of a Pade approximant, and the greatest 1-norm at which its
// backward error is a rounding error: from N. Higham, "The scaling and squaring
// method for the matrix exponential revisited", 2005.
struct Approximant {
  int degree;
  double reach;
};
constexpr Approximant kSingle = {7, 3.925724783138660};
constexpr Approximant kDouble = {13, 5.371920351148152};

// The approximant is p(a) / p(-a).
Array Pade(const Array& a, int degree) {
  std::vector<double> p = {1};
  for (int j = 0; j < degree; ++j)
    p.push_back(p[j] * (degree - j) / ((2.0 * degree - j) * (j + 1)));
  std::vector<Array> even = {
      frontend::IdentityLike(a, a.shape(-1), a.shape(-1)), matmul(a, a)};
  while (even.size() < 4) even.push_back(matmul(even.back(), even[1]));
  // The terms of one parity, as a polynomial in a^2.
  const auto part = [&](int parity) {
    Array low = even[0] * p[parity];
    for (int i = 1; i < 4; ++i) low += even[i] * p[2 * i + parity];
    if (degree == kSingle.degree) return low;
    Array high = even[1] * p[8 + parity];
    for (int i = 2; i < 4; ++i) high += even[i] * p[6 + 2 * i + parity];
    return low + matmul(even[3], high);
  };
  const Array odd = matmul(a, part(1));
  const Array rest = part(0);
  Array ignored;
  return solve(rest - odd, rest + odd, &ignored);
}

Array Kept(const Array& norms, KeepDims keep) {
  return keep ? expand_dims(norms, {-2, -1}) : norms;
}

}  // namespace

Array matrix_power(const Array& x, Int n) {
  Matrices("matrix_power", Sides::kSquare, {x});
  if (n == 0) return frontend::IdentityLike(x, x.shape(-1), x.shape(-1));
  Array square = n < 0 ? inv(x) : x;
  std::optional<Array> power;
  const auto bits = static_cast<uint64_t>(int64_t{n});
  for (uint64_t left = n < 0 ? -bits : bits; left != 0; left /= 2) {
    if (left % 2 != 0) power = power ? matmul(*power, square) : square;
    if (left > 1) square = matmul(square, square);
  }
  return power.value_or(square);
}

Array expm(const Array& x) {
  Array a = Matrices("expm", Sides::kSquare, {x})[0];
  if (a.size() == 0) return a;
  const Approximant pade =
      frontend::RealType(a.dtype()) == f32 ? kSingle : kDouble;
  const Array size = matrix_norm(stop_gradient(a), 1, keepdims);
  const Array halvings =
      where(isfinite(size), maximum(ceil(log2(size / pade.reach)), 0), 0);
  const Array counts = astype(halvings, i64);
  return fori_loop(
      0, max(counts),
      [&](const Array& i, const Array& y) {
        return where(i < counts, matmul(y, y), y);
      },
      Pade(a * pow(0.5, halvings), pade.degree));
}

Array vector_norm(const Array& x, const Axes& axis, KeepDims keep, double ord) {
  if (ord == 2) return norm(x, none, axis, keep);
  const int64_t mask = frontend::AxisMask("vector_norm", axis, x.ndim());
  ir::Shape order;
  ir::Shape lines;
  ir::Shape kept(x.ndim(), 1);
  int64_t length = 1;
  for (const bool reduced : {false, true}) {
    for (int a = 0; a < x.ndim(); ++a) {
      if (frontend::InMask(mask, a) != reduced) continue;
      order.push_back(a);
      if (reduced) length *= x.shape(a);
      if (!reduced) lines.push_back(kept[a] = x.shape(a));
    }
  }
  lines.push_back(length);
  Array vectors =
      frontend::Reshape("vector_norm", frontend::Permute(x, order), lines);
  if (length == 0 && ord > 0)
    vectors = frontend::PadAxis(vectors, vectors.ndim() - 1, 0, 1);
  const Array y = norm(vectors, ord, -1);
  return keep ? frontend::Reshape("vector_norm", y, kept) : y;
}

Array matrix_norm(const Array& x, std::optional<double> ord, KeepDims keep) {
  const Array a = Matrices("matrix_norm", Sides::kAny, {x})[0];
  if (!ord) return norm(x, none, {-2, -1}, keep);
  const double order = std::abs(*ord);
  if (order != 1 && order != 2 && !std::isinf(order)) {
    Fail<ValueError>(
        "matrix_norm",
        "the order is 1, 2, infinity or a negative of those, but got ", *ord);
  }
  const Array sizes =
      order == 2 ? svdvals(a) : sum(abs(a), order == 1 ? -2 : -1);
  return Kept(*ord > 0 ? max(sizes, -1, KeepDims(false), 0) : min(sizes, -1),
              keep);
}

Array nuclear_norm(const Array& x, KeepDims keep) {
  return Kept(sum(svdvals(x), -1), keep);
}

Array diagonal(const Array& x, Int offset) {
  return tarry::diagonal(x, offset, -2, -1);
}

Array trace(const Array& x, Int offset, std::optional<DType> dtype) {
  return sum(linalg::diagonal(x, offset), -1, dtype);
}

Array outer(const Array& x1, const Array& x2) {
  if (x1.ndim() != 1 || x2.ndim() != 1) {
    Fail<ShapeError>("linalg.outer", "takes two vectors, but got ",
                     frontend::TypeText(x1), " and ", frontend::TypeText(x2));
  }
  return tarry::outer(x1, x2);
}

}  // namespace tarry::linalg
