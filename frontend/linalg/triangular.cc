// The functions of tarry/solvers.h that give or take triangles, without pivots.

#include <algorithm>

#include "frontend/grad/nodes.h"
#include "frontend/linalg/support.h"

namespace tarry::frontend {
namespace {

using ir::Solver;

// The gradient is Hermitian, as for a matrix that can only change so.
Array CholeskyRule(const Arrays& g, const Arrays& y, const Array&) {
  const Array& l = y[0];
  const Array middle = FromLower(matmul(Adjoint(l), tril(g[0]))) * 0.5;
  return DivideByAdjoint(SolveTriangle(l, middle, false, true), Adjoint(l),
                         true);
}

Array TallQrRule(const Array& g_q, const Array& g_r, const Array& q,
                 const Array& r) {
  const Array middle =
      FromLower(matmul(r, Adjoint(triu(g_r))) - matmul(Adjoint(g_q), q));
  return DivideByAdjoint(g_q + matmul(q, middle), r, true);
}

Array QrRule(const Arrays& g, const Arrays& y, const Array& a) {
  const int64_t m = a.shape(-2);
  const int64_t n = a.shape(-1);
  if (y[0].shape(-1) > n) {
    Fail<ValueError>(
        kGrad,
        "the complete Q of a tall matrix is not unique, so it has no "
        "gradient; use the reduced mode of qr");
  }
  if (m >= n) return TallQrRule(g[0], g[1], y[0], y[1]);
  const Array g_rest = Columns(g[1], m, n);
  return concat({TallQrRule(g[0] + matmul(Columns(a, m, n), Adjoint(g_rest)),
                            Columns(g[1], 0, m), y[0], Columns(y[1], 0, m)),
                 matmul(y[0], g_rest)},
                -1);
}

Array QrRuleWithoutQ(const Arrays& g, const Arrays&, const Array& a) {
  const linalg::Qr y = linalg::qr(a);
  return QrRule({Zeros(y.Q), g[0]}, {y.Q, y.R}, a);
}

}  // namespace
}  // namespace tarry::frontend

namespace tarry::linalg {

using frontend::Adjoint;
using frontend::Matrices;
using frontend::Sides;
using frontend::SolveTriangle;
using frontend::Verdict;

Array cholesky(const Array& x, Triangle triangle, Array* status) {
  const bool upper = triangle == Triangle::upper;
  Array a = Matrices("cholesky", Sides::kSquare, {x})[0];
  if (a.shape(-1) == 0)
    return Verdict(frontend::FirstZeroPivot(a), {}, status).Apply(a, 2);
  if (upper) a = Adjoint(a);
  const std::vector<Array> y =
      frontend::RunSolver("cholesky", {.kind = ir::Solver::kCholesky}, {a});
  // cuSOLVER and OpenBLAS may let a NaN pass. Every later pivot is then one
  // too.
  const Array lost = astype(
      count_nonzero(isnan(linalg::diagonal(stop_gradient(y[0]))), -1), i32);
  const Array info =
      where((y[1] == 0) & (lost > 0), a.shape(-1) + 1 - lost, y[1]);
  const Array l = frontend::WithFactorRule(
      {Verdict(info, ir::Fault::kIndefinite, status).Apply(tril(y[0]), 2)}, a,
      frontend::CholeskyRule)[0];
  return upper ? Adjoint(l) : l;
}

Array solve_triangular(const Array& a, const Array& b, Triangle triangle,
                       UnitDiagonal unit, Array* status) {
  constexpr std::string_view kOp = "solve_triangular";
  const std::vector<Array> in = Matrices(kOp, Sides::kSquare, {a, b});
  const Array info = frontend::FirstZeroPivot(in[0]);
  const Verdict verdict(unit ? zeros_like(info) : info, ir::Fault::kSingular,
                        status);
  // A library reads the transpose where it lies, and solves with its adjoint.
  return frontend::WithColumns(kOp, in[0], in[1], [&](const Array& sides) {
    return verdict.Apply(
        conj(SolveTriangle(matrix_transpose(in[0]), conj(sides),
                           triangle != Triangle::upper, true,
                           static_cast<bool>(unit))),
        2);
  });
}

Array cho_solve(const Array& factor, const Array& b, Triangle triangle,
                Array* status) {
  constexpr std::string_view kOp = "cho_solve";
  const std::vector<Array> in = Matrices(kOp, Sides::kSquare, {factor, b});
  const Verdict verdict(frontend::FirstZeroPivot(in[0]), ir::Fault::kSingular,
                        status);
  // The transpose is a factor of the conjugate matrix.
  const Array turned = matrix_transpose(in[0]);
  const bool upper = triangle != Triangle::upper;
  return frontend::WithColumns(kOp, in[0], in[1], [&](const Array& sides) {
    const Array half = SolveTriangle(turned, conj(sides), upper, upper);
    return verdict.Apply(conj(SolveTriangle(turned, half, upper, !upper)), 2);
  });
}

Qr qr(const Array& x, QrMode mode) {
  const Array a = Matrices("qr", Sides::kAny, {x})[0];
  const int64_t m = a.shape(-2);
  const int64_t k = mode == QrMode::complete ? m : std::min(m, a.shape(-1));
  const bool with_q = mode != QrMode::r;
  if (m == 0 || a.shape(-1) == 0)
    return {with_q ? frontend::IdentityLike(a, m, k) : Array(),
            frontend::Rows(a, 0, k)};
  std::vector<Array> y = frontend::RunSolver(
      "qr", {.kind = ir::Solver::kQr, .k = with_q ? k : 0, .vectors = with_q},
      {a});
  const Array r = triu(frontend::Rows(y[0], 0, k));
  if (!with_q)
    return {Array(),
            frontend::WithFactorRule({r}, a, frontend::QrRuleWithoutQ)[0]};
  y = frontend::WithFactorRule({y[1], r}, a, frontend::QrRule);
  return {y[0], y[1]};
}

}  // namespace tarry::linalg
