// The functions of tarry/solvers.h that rest on Gaussian elimination.

#include <algorithm>
#include <cmath>

#include "frontend/grad/nodes.h"
#include "frontend/grad/tape.h"
#include "frontend/linalg/support.h"
#include "frontend/ops/promotion.h"
#include "tarry/dtype_info.h"
#include "tarry/grad.h"
#include "tarry/indexing.h"

namespace tarry::frontend {
namespace {

using ir::Solver;

struct Elimination {
  Elimination(std::string_view op, const Array& a) {
    const int64_t steps = std::min(a.shape(-2), a.shape(-1));
    const Arrays results =
        steps > 0
            ? RunSolver(op, {.kind = Solver::kLu}, {a})
            : Arrays{Zeros(a), Constant(0, i32, BatchAnd(a, {0}), DeviceOf(a)),
                     Constant(0, i32, BatchAnd(a), DeviceOf(a))};
    lu = results[0];
    pivots = results[1];
    info = results[2];
  }

  // 1 or -1, as the swaps are even or odd in number.
  Array Parity() const {
    const Array moved =
        pivots != Cast(Positions(pivots, pivots.ndim() - 1) + 1, i32);
    const Array one = Number(1, real(lu));
    return where((count_nonzero(moved, -1) & 1) != 0, -one, one);
  }

  Array lu, pivots, info;
};

// P for a matrix like `lu`. The swaps alone are a solve with the identity.
Array Permutation(const Array& lu, const Array& pivots) {
  const int64_t m = lu.shape(-2);
  const Array places = Iota({m}, DeviceOf(lu));
  const Array unmoved =
      BroadcastTo("lu", Cast(Columns(places, pivots.shape(-1), m) + 1, i32),
                  BatchAnd(lu, {m - pivots.shape(-1)}));
  const Array identity = IdentityLike(real(lu), m, m);
  const Array order = SolveWith("lu", {.kind = Solver::kLuSolve},
                                AsColumn(astype(places, identity.dtype())),
                                {identity, concat({pivots, unmoved}, -1)});
  return Cast(AsColumn(places) == matrix_transpose(Cast(order, i64)),
              lu.dtype());
}

// `factors` are the packed LU of `a` and its pivots. They serve every
// derivative too.
Array Solve(const Array& a, const Array& b, const Arrays& factors,
            bool adjoint) {
  const Array x = SolveWith(
      "solve", {.kind = Solver::kLuSolve, .adjoint = adjoint}, b, factors);
  return WithGradient(
      x, Joined({{a, b}, factors}),
      [adjoint](const Array& g, const Array& y, absl::Span<const Array> in,
                int i) {
        if (i > 1) return Array();
        const Array back = Solve(in[0], g, {in[2], in[3]}, !adjoint);
        if (i == 1) return SumTo(back, ShapeOf(in[1]));
        return SumTo(
            -(adjoint ? matmul(y, Adjoint(back)) : matmul(back, Adjoint(y))),
            ShapeOf(in[0]));
      });
}

Array CheckedSolve(std::string_view op, const Array& a, const Array& b,
                   Array* status) {
  const Elimination e(op, a);
  return Verdict(e.info, ir::Fault::kSingular, status)
      .Apply(Solve(a, b, {e.lu, e.pivots}, false), 2);
}

Array InverseAdjoint(const Array& a) {
  const Elimination e(kGrad, a);
  return Solve(a, IdentityLike(a, a.shape(-1), a.shape(-1)), {e.lu, e.pivots},
               true);
}

Array LuRule(const Arrays& g, const Arrays& y, const Array& a) {
  const int64_t m = a.shape(-2);
  const int64_t n = a.shape(-1);
  const int64_t k = std::min(m, n);
  const Array lower = Rows(y[1], 0, k);
  const Array upper = Columns(y[2], 0, k);
  Array g_lower = Rows(g[1], 0, k);
  Array g_upper = Columns(g[2], 0, k);
  // What lies beyond the square was solved for with one of its triangles.
  Array rest;
  if (n > m) {
    rest = SolveTriangle(lower, Columns(g[2], k, n), false, true);
    g_lower -= matmul(rest, Adjoint(Columns(y[2], k, n)));
  } else if (m > n) {
    rest = DivideByAdjoint(Rows(g[1], k, m), upper, true);
    g_upper -= matmul(Adjoint(Rows(y[1], k, m)), rest);
  }
  const Array middle = tril(matmul(Adjoint(lower), tril(g_lower, -1)), -1) +
                       triu(matmul(triu(g_upper), Adjoint(upper)));
  const Array square =
      DivideByAdjoint(SolveTriangle(lower, middle, false, true), upper, true);
  return matmul(y[0],
                m == n ? square : concat({square, rest}, n > m ? -1 : -2));
}

// The cofactors are finite at a singular matrix too. So a zero pivot is moved
// by about a rounding error, which leaves them as they are.
Array DetRule(const Arrays& g, const Arrays&, const Array& a) {
  const linalg::Lu f = linalg::lu(stop_gradient(a));
  const Array size = max(abs(f.U), {-2, -1}, keepdims);
  const Array nudge =
      where(AsRow(linalg::diagonal(f.U)) == 0,
            where(size == 0, 1, size) * (4 * finfo(a.dtype()).eps), 0);
  const Array regular = a + matmul(f.P, f.L * nudge);
  return expand_dims(g[0] * conj(linalg::det(regular)), {-2, -1}) *
         InverseAdjoint(regular);
}

Array SlogdetRule(const Arrays& g, const Arrays& y, const Array& a) {
  const Array weight =
      ir::IsComplex(a.dtype()) ? complex(g[1], imag(g[0] * conj(y[0]))) : g[1];
  return expand_dims(weight, {-2, -1}) * InverseAdjoint(a);
}

Arrays SignAndLogarithm(const Elimination& e) {
  const Array pivots = linalg::diagonal(e.lu);
  return {prod(sign(pivots), -1) * e.Parity() + Number(0, pivots),
          sum(log(abs(pivots)), -1)};
}

// The plain product is the more accurate, unless it may have left the dtype's
// range on its way.
Array Determinant(const Elimination& e) {
  const Array pivots = linalg::diagonal(e.lu);
  const Arrays parts = SignAndLogarithm(e);
  const double range = -std::log(finfo(pivots.dtype()).smallest_normal);
  return where(sum(abs(log(abs(pivots))), -1) < range,
               prod(pivots, -1) * e.Parity(), parts[0] * exp(parts[1]));
}

}  // namespace
}  // namespace tarry::frontend

namespace tarry::linalg {

using frontend::Elimination;
using frontend::Matrices;
using frontend::Sides;

Array solve(const Array& a, const Array& b, Array* status) {
  const std::vector<Array> in = Matrices("solve", Sides::kSquare, {a, b});
  return frontend::WithColumns("solve", in[0], in[1], [&](const Array& sides) {
    return frontend::CheckedSolve("solve", in[0], sides, status);
  });
}

Array inv(const Array& x, Array* status) {
  const Array a = Matrices("inv", Sides::kSquare, {x})[0];
  return frontend::CheckedSolve(
      "inv", a, frontend::IdentityLike(a, a.shape(-1), a.shape(-1)), status);
}

Lu lu(const Array& x) {
  const Array a = Matrices("lu", Sides::kAny, {x})[0];
  const int64_t m = a.shape(-2);
  const int64_t k = std::min(m, a.shape(-1));
  const Elimination e("lu", a);
  const std::vector<Array> y =
      frontend::WithFactorRule({frontend::Permutation(e.lu, e.pivots),
                                tril(frontend::Columns(e.lu, 0, k), -1) +
                                    frontend::IdentityLike(a, m, k),
                                triu(frontend::Rows(e.lu, 0, k))},
                               a, frontend::LuRule);
  return {stop_gradient(y[0]), y[1], y[2]};
}

LuFactors lu_factor(const Array& x, Array* status) {
  const Array a = Matrices("lu_factor", Sides::kAny, {x})[0];
  const Elimination e("lu_factor", a);
  if (status != nullptr) *status = e.info;
  const Array packed = frontend::WithFactorRule(
      {e.lu}, a,
      [](const std::vector<Array>& g, const std::vector<Array>&,
         const Array& given) {
        const Lu y = lu(given);
        const int64_t k = y.L.shape(-1);
        return frontend::LuRule({Array(), frontend::Columns(g[0], 0, k),
                                 frontend::Rows(g[0], 0, k)},
                                {y.P, y.L, y.U}, given);
      })[0];
  return {packed, e.pivots - 1};
}

Array lu_solve(const LuFactors& factors, const Array& b, WithAdjoint turned,
               Array* status) {
  constexpr std::string_view kOp = "lu_solve";
  const std::vector<Array> in = Matrices(kOp, Sides::kSquare, {factors.lu, b});
  const Array& packed = in[0];
  const int64_t n = packed.shape(-1);
  if (frontend::ShapeOf(factors.pivots) != frontend::BatchAnd(packed, {n})) {
    frontend::Fail<ShapeError>(kOp, "the pivots ",
                               frontend::TypeText(factors.pivots),
                               " do not go with ", frontend::TypeText(packed));
  }
  // A library would follow a bad pivot out of the matrix, so each is an index.
  const Array places = frontend::Iota({n}, frontend::DeviceOf(packed));
  const Array given = frontend::ToPositions(kOp, factors.pivots);
  const Array pivots = frontend::Cast(
      maximum(take(places, where(given >= places, given, n)), places) + 1, i32);
  const bool back = static_cast<bool>(turned);
  const frontend::Verdict verdict(frontend::FirstZeroPivot(packed),
                                  ir::Fault::kSingular, status);
  return frontend::WithColumns(kOp, packed, in[1], [&](const Array& sides) {
    Array x = frontend::SolveWith(
        kOp, {.kind = ir::Solver::kLuSolve, .adjoint = back}, sides,
        {packed, pivots});
    if (frontend::IsRecorded(in)) {
      using frontend::SolveTriangle;
      const Array p = frontend::Permutation(packed, pivots);
      const Array first = SolveTriangle(
          packed, back ? sides : matmul(matrix_transpose(p), sides), back, back,
          !back);
      const Array second = SolveTriangle(packed, first, !back, back, back);
      x = frontend::WithGradientOf(x, ir::Op::kCast,
                                   {back ? matmul(p, second) : second});
    }
    return verdict.Apply(x, 2);
  });
}

Array det(const Array& x) {
  const Array a = Matrices("det", Sides::kSquare, {x})[0];
  return frontend::WithFactorRule({Determinant(Elimination("det", a))}, a,
                                  frontend::DetRule)[0];
}

Slogdet slogdet(const Array& x) {
  const Array a = Matrices("slogdet", Sides::kSquare, {x})[0];
  const std::vector<Array> y = frontend::WithFactorRule(
      SignAndLogarithm(Elimination("slogdet", a)), a, frontend::SlogdetRule);
  return {y[0], y[1]};
}

}  // namespace tarry::linalg
