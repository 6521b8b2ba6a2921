// The functions of tarry/solvers.h that rest on eigenvalues or singular values.

#include <algorithm>
#include <limits>
#include <utility>

#include "frontend/grad/nodes.h"
#include "frontend/linalg/support.h"
#include "frontend/ops/complex.h"
#include "frontend/ops/promotion.h"
#include "tarry/dtype_info.h"

namespace tarry::frontend {
namespace {

using ir::Solver;

// cuSOLVER's batched SVD takes sides up to this, and gives the whole of U.
constexpr int64_t kLargestBatchedSvd = 32;

// The results of an iteration, which might never end on numbers that are not
// finite, and so is not shown any.
struct Iteration {
  Iteration(std::string_view op, const Solver& solver, const Array& a,
            Array* status) {
    const Array finite = isfinite(a);
    const Arrays results =
        RunSolver(op, solver, {where(finite, a, Number(0, a))});
    verdict = {where(all(finite, {-2, -1}), results[2], Number(-1, results[2])),
               ir::Fault::kUnconverged, status};
    values = results[1];
    if (solver.vectors)
      vectors = solver.kind == Solver::kEigh ? Arrays{results[0]}
                                             : Sublist(results, 3);
  }

  Verdict verdict;
  Array values;
  Arrays vectors;
};

// For matrices with no elements.
Array NoValues(const Array& a, DType dtype, Array* status) {
  if (status != nullptr) *status = Constant(0, i32, BatchAnd(a), DeviceOf(a));
  return Constant(0, dtype, BatchAnd(a, {0}), DeviceOf(a));
}

Array Skew(const Array& x) { return x - Adjoint(x); }

// 1 / gaps off the diagonal, and 0 on it. So vectors have no gradient where two
// values are equal. Values have rules of their own, which that cannot spoil.
Array OverGaps(const Array& gaps) {
  return where(OnDiagonal(gaps), 0, 1 / where(OnDiagonal(gaps), 1, gaps));
}

// In the rules of vectors, the values follow them in `y`. The rules of values
// ask for the vectors again, and the compiler merges the two calls.

Array EighRule(const Arrays& g, const Arrays& y, const Array&) {
  const Array& v = y[0];
  const Array middle = Skew(matmul(Adjoint(v), g[0])) *
                       (0.5 * OverGaps(AsRow(y[1]) - AsColumn(y[1])));
  return matmul(matmul(v, middle), Adjoint(v));
}

Array EigvalshRule(const Arrays& g, const Arrays&, const Array& a) {
  Array ignored;
  const Array v =
      linalg::eigh(a, linalg::Triangle::lower, &ignored).eigenvectors;
  return matmul(v * AsRow(g[0]), Adjoint(v));
}

Array ThroughEigenvectors(const Array& v, const Array& middle, const Array& a) {
  const Array share = linalg::solve(Adjoint(v), matmul(middle, Adjoint(v)));
  return ir::IsComplex(a.dtype()) ? share : real(share);
}

Array EigRule(const Arrays& g, const Arrays& y, const Array& a) {
  const Array& v = y[0];
  const Array turns = matmul(Adjoint(v), g[0]);
  // Each vector keeps its norm.
  const Array free =
      turns - matmul(Adjoint(v), v * AsRow(real(linalg::diagonal(turns))));
  return ThroughEigenvectors(
      v, free * OverGaps(conj(AsRow(y[1]) - AsColumn(y[1]))), a);
}

Array EigvalsRule(const Arrays& g, const Arrays&, const Array& a) {
  Array ignored;
  const Array v = linalg::eig(a, &ignored).eigenvectors;
  return ThroughEigenvectors(v, where(OnDiagonal(v), AsRow(g[0]), 0), a);
}

// The matrix is not wide.
Array SvdRule(const Arrays& g, const Arrays& y, const Array& a) {
  const Array& u = y[0];
  const Array v = Adjoint(y[1]);
  const Array g_v = Adjoint(g[1]);
  if (u.shape(-1) != v.shape(-1)) {
    Fail<ValueError>(
        kGrad,
        "the full U and Vh of a matrix that is not square are not unique, "
        "so they have no gradient; ask svd for the thin ones");
  }
  const Array row = AsRow(y[2]);
  const Array column = AsColumn(y[2]);
  const Array left = matmul(Adjoint(u), g[0]);
  const Array right = matmul(Adjoint(v), g_v);
  Array middle = 0.5 * ((Skew(left) + Skew(right)) * OverGaps(row - column) +
                        (Skew(left) - Skew(right)) * OverGaps(row + column));
  if (ir::IsComplex(a.dtype()))
    middle += where(OnDiagonal(left), 0.5 * Skew(left) / row, 0);
  Array share = matmul(matmul(u, middle), y[1]);
  if (a.shape(-2) > a.shape(-1))
    share += matmul((g[0] - matmul(u, left)) / row, y[1]);
  return share;
}

Array SvdvalsRule(const Arrays& g, const Arrays&, const Array& a) {
  Array ignored;
  const linalg::Svd y = linalg::svd(a, linalg::thin, &ignored);
  return matmul(y.U * AsRow(g[0]), y.Vh);
}

// Golub and Pereyra's, which holds wherever the rank stays the same.
Array PinvRule(const Arrays& g, const Arrays& y, const Array& a) {
  const Array& p = y[0];
  const Array left = matmul(Adjoint(g[0]), matmul(p, Adjoint(p)));
  const Array right = matmul(Adjoint(p), matmul(p, Adjoint(g[0])));
  return left - matmul(a, matmul(p, left)) + right -
         matmul(matmul(right, p), a) -
         matmul(matmul(Adjoint(p), g[0]), Adjoint(p));
}

// Which singular values count.
Array Significant(const Array& a, const Array& s,
                  const std::optional<Operand>& rtol) {
  const double fallback =
      static_cast<double>(std::max(a.shape(-2), a.shape(-1))) *
      finfo(s.dtype()).eps;
  const Array share =
      rtol && rtol->array() != nullptr
          ? astype(*rtol->array(), s.dtype())
          : ToArray("rtol", rtol.value_or(fallback), s.dtype(), DeviceOf(s));
  return !(s <= AsColumn(share) * Columns(s, 0, 1));
}

// The singular values that count, inverted, and zeros for the others.
Array Inverted(const Array& a, const Array& s,
               const std::optional<Operand>& rtol) {
  return where(Significant(a, s, rtol), 1 / s, 0);
}

// Real arithmetic packs each conjugate pair's two parts side by side.
Arrays Unpacked(const Array& packed, const Arrays& vectors) {
  const Array im = packed(ellipsis, 1, slice());
  Arrays results = {complex(packed(ellipsis, 0, slice()), im)};
  for (const Array& v : vectors) {
    const Array side = AsRow(im);
    results.push_back(
        complex(where(side < 0, roll(v, 1, -1), v),
                where(side > 0, roll(v, -1, -1), where(side < 0, -v, 0))));
  }
  return results;
}

Arrays Eig(std::string_view op, const Array& a, bool vectors, Array* status) {
  const DType dtype = RealType(a.dtype()) == f32 ? c64 : c128;
  if (a.shape(-1) == 0) return {NoValues(a, dtype, status), Cast(a, dtype)};
  const Iteration it(op, {.kind = Solver::kEig, .vectors = vectors}, a, status);
  Arrays y = a.dtype() == dtype ? Joined({{it.values}, it.vectors})
                                : Unpacked(it.values, it.vectors);
  for (size_t i = 0; i < y.size(); ++i)
    y[i] = it.verdict.Apply(y[i], 1 + static_cast<int>(i));
  if (!vectors) return y;
  const Array w = WithFactorRule({y[0]}, a, EigvalsRule)[0];
  return {w, WithFactorRule({y[1]}, a, EigRule, {w})[0]};
}

Arrays Eigh(std::string_view op, const Array& x, linalg::Triangle triangle,
            bool vectors, Array* status) {
  Array a = Matrices(op, Sides::kSquare, {x})[0];
  if (a.shape(-1) == 0) return {NoValues(a, RealType(a.dtype()), status), a};
  if (triangle == linalg::Triangle::upper) a = Adjoint(a);
  const Iteration it(op, {.kind = Solver::kEigh, .vectors = vectors}, tril(a),
                     status);
  const Array w =
      WithFactorRule({it.verdict.Apply(it.values, 1)}, a, EigvalshRule)[0];
  if (!vectors) return {w};
  return {w, WithFactorRule({it.verdict.Apply(it.vectors[0], 2)}, a, EighRule,
                            {w})[0]};
}

}  // namespace
}  // namespace tarry::frontend

namespace tarry::linalg {

using frontend::Adjoint;
using frontend::AsColumn;
using frontend::AsRow;
using frontend::Matrices;
using frontend::Sides;

Eigen eigh(const Array& x, Triangle triangle, Array* status) {
  const std::vector<Array> y =
      frontend::Eigh("eigh", x, triangle, true, status);
  return {y[0], y[1]};
}

Array eigvalsh(const Array& x, Triangle triangle, Array* status) {
  return frontend::Eigh("eigvalsh", x, triangle, false, status)[0];
}

Eigen eig(const Array& x, Array* status) {
  const std::vector<Array> y = frontend::Eig(
      "eig", Matrices("eig", Sides::kSquare, {x})[0], true, status);
  return {y[0], y[1]};
}

// The gradient needs the vectors, in the order of these very values.
Array eigvals(const Array& x, Array* status) {
  const Array a = Matrices("eigvals", Sides::kSquare, {x})[0];
  return frontend::Eig("eigvals", a, frontend::IsRecorded({&a, 1}), status)[0];
}

Svd svd(const Array& x, FullMatrices full, Array* status) {
  const Array a = Matrices("svd", Sides::kAny, {x})[0];
  const int64_t m = a.shape(-2);
  const int64_t n = a.shape(-1);
  if (m < n) {
    const Svd y = svd(matrix_transpose(a), full, status);
    return {matrix_transpose(y.Vh), y.S, matrix_transpose(y.U)};
  }
  const int64_t k = full ? m : n;
  if (n == 0) {
    return {frontend::IdentityLike(a, m, k),
            frontend::NoValues(a, frontend::RealType(a.dtype()), status),
            frontend::Rows(a, 0, 0)};
  }
  ir::Solver solver = {
      .kind = ir::Solver::kSvd, .m = m, .n = n, .k = k, .vectors = true};
  if (m <= frontend::kLargestBatchedSvd && !solver.IsSmall(a.dtype()))
    solver.k = m;
  const frontend::Iteration it("svd", solver, a, status);
  const Array s = frontend::WithFactorRule({it.verdict.Apply(it.values, 1)}, a,
                                           frontend::SvdvalsRule)[0];
  const std::vector<Array> y = frontend::WithFactorRule(
      {it.verdict.Apply(frontend::Columns(it.vectors[0], 0, k), 2),
       it.verdict.Apply(Adjoint(it.vectors[1]), 2)},
      a, frontend::SvdRule, {s});
  return {y[0], s, y[1]};
}

Array svdvals(const Array& x, Array* status) {
  Array a = Matrices("svdvals", Sides::kAny, {x})[0];
  if (a.shape(-2) < a.shape(-1)) a = matrix_transpose(a);
  if (a.shape(-1) == 0)
    return frontend::NoValues(a, frontend::RealType(a.dtype()), status);
  const frontend::Iteration it("svdvals", {.kind = ir::Solver::kSvd}, a,
                               status);
  return frontend::WithFactorRule({it.verdict.Apply(it.values, 1)}, a,
                                  frontend::SvdvalsRule)[0];
}

Array pinv(const Array& x, std::optional<Operand> rtol, Array* status) {
  const Array a = Matrices("pinv", Sides::kAny, {x})[0];
  const Svd y = svd(a, thin, status);
  const Array p = matmul(
      Adjoint(y.Vh) * AsRow(frontend::Inverted(a, y.S, rtol)), Adjoint(y.U));
  return frontend::WithFactorRule(
      {p},
      frontend::BroadcastTo("pinv", a,
                            frontend::BatchAnd(p, {a.shape(-2), a.shape(-1)})),
      frontend::PinvRule)[0];
}

Array matrix_rank(const Array& x, std::optional<Operand> rtol) {
  const Array a = Matrices("matrix_rank", Sides::kAny, {x})[0];
  return count_nonzero(frontend::Significant(a, svdvals(a), rtol), -1);
}

Lstsq lstsq(const Array& a, const Array& b, std::optional<Operand> rtol,
            Array* status) {
  const std::vector<Array> in = Matrices("lstsq", Sides::kAny, {a, b});
  const Svd y = svd(in[0], thin, status);
  Array residuals;
  const Array x =
      frontend::WithColumns("lstsq", in[0], in[1], [&](const Array& sides) {
        const Array weights = AsColumn(frontend::Inverted(in[0], y.S, rtol));
        const Array solution = frontend::WithGradientOf(
            matmul(Adjoint(y.Vh), weights * matmul(Adjoint(y.U), sides)), [&] {
              Array ignored;
              return matmul(pinv(in[0], rtol, &ignored), sides);
            });
        residuals = sum(
            frontend::SquaredMagnitude(sides - matmul(in[0], solution)), -2);
        return solution;
      });
  return {x, residuals,
          count_nonzero(frontend::Significant(in[0], y.S, rtol), -1), y.S};
}

Array cond(const Array& x) {
  const Array s = svdvals(x);
  const Array least = min(s, -1);
  return where(least == 0, std::numeric_limits<double>::infinity(),
               max(s, -1) / least);
}

}  // namespace tarry::linalg
