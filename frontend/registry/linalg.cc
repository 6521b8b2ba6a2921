#include <cmath>

#include "frontend/ops/check.h"
#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "tarry/tarry.h"

namespace tarry::frontend {
namespace {

using X = const Array&;
using Rtol = std::optional<Operand>;
using linalg::Triangle;

Value Tuple(const Array& x) { return x; }
Value Tuple(const linalg::Eigen& y) {
  return Sequence("eigenvalues, eigenvectors", {y.eigenvalues, y.eigenvectors});
}
Value Tuple(const linalg::LuFactors& y) {
  return Sequence("lu, pivots", {y.lu, y.pivots});
}
Value Tuple(const linalg::Svd& y) {
  return Sequence("U, S, Vh", {y.U, y.S, y.Vh});
}
Value Tuple(const linalg::Lstsq& y) {
  return Sequence("solution, residuals, rank, singular_values",
                  {y.solution, y.residuals, y.rank, y.singular_values});
}

// The function's result, and beside it the status if that is `wanted`.
template <typename Function, typename... Arguments>
Value WithStatus(bool wanted, Function function,
                 const Arguments&... arguments) {
  Array status;
  Value result = Tuple(function(arguments..., wanted ? &status : nullptr));
  return wanted ? Sequence(Sequence::kTuple, {std::move(result), status})
                : result;
}

Triangle Upper(bool upper) { return upper ? Triangle::upper : Triangle::lower; }
Triangle Lettered(std::string_view op, std::string_view letter) {
  return Choose<Triangle>(op, letter, {"L", "U"});
}

Value Cholesky(X x, bool upper, bool status) {
  return WithStatus(status, linalg::cholesky, x, Upper(upper));
}
Value Solve(X a, X b, bool status) {
  return WithStatus(status, linalg::solve, a, b);
}
Value Inv(X x, bool status) { return WithStatus(status, linalg::inv, x); }
Value SolveTriangular(X a, X b, bool lower, linalg::UnitDiagonal unit,
                      bool status) {
  return WithStatus(status, linalg::solve_triangular, a, b, Upper(!lower),
                    unit);
}
Value ChoSolve(X factor, X b, bool upper, bool status) {
  return WithStatus(status, linalg::cho_solve, factor, b, Upper(upper));
}
Value LuFactor(X x, bool status) {
  return WithStatus(status, linalg::lu_factor, x);
}
Value LuSolve(X lu, X pivots, X b, linalg::WithAdjoint turned, bool status) {
  return WithStatus(status, linalg::lu_solve, linalg::LuFactors{lu, pivots}, b,
                    turned);
}
Value Eigh(X x, std::string_view letter, bool status) {
  return WithStatus(status, linalg::eigh, x, Lettered("linalg.eigh", letter));
}
Value Eigvalsh(X x, std::string_view letter, bool status) {
  return WithStatus(status, linalg::eigvalsh, x,
                    Lettered("linalg.eigvalsh", letter));
}
Value Eig(X x, bool status) { return WithStatus(status, linalg::eig, x); }
Value Eigvals(X x, bool status) {
  return WithStatus(status, linalg::eigvals, x);
}
Value Svd(X x, linalg::FullMatrices full, bool status) {
  return WithStatus(status, linalg::svd, x, full);
}
Value Svdvals(X x, bool status) {
  return WithStatus(status, linalg::svdvals, x);
}
Value Pinv(X x, Rtol rtol, bool status) {
  return WithStatus(status, linalg::pinv, x, rtol);
}
Value Lstsq(X a, X b, Rtol rtol, bool status) {
  return WithStatus(status, linalg::lstsq, a, b, rtol);
}

Value Lu(X x) {
  const linalg::Lu y = linalg::lu(x);
  return Sequence("P, L, U", {y.P, y.L, y.U});
}

Value Slogdet(X x) {
  const linalg::Slogdet y = linalg::slogdet(x);
  return Sequence("sign, logabsdet", {y.sign, y.logabsdet});
}

Value Qr(X x, std::string_view mode) {
  const linalg::Qr y = linalg::qr(
      x,
      Choose<linalg::QrMode>("linalg.qr", mode, {"reduced", "complete", "r"}));
  return mode == "r" ? Value(y.R) : Sequence("Q, R", {y.Q, y.R});
}

Array MatrixNorm(X x, KeepDims keep, const Value& ord) {
  const auto* named = std::get_if<std::string>(&ord);
  if (named == nullptr)
    return linalg::matrix_norm(x, ReadAs<std::optional<double>>(ord), keep);
  return PositionOfChoice("linalg.matrix_norm", *named, {"fro", "nuc"}) == 0
             ? linalg::matrix_norm(x, none, keep)
             : linalg::nuclear_norm(x, keep);
}

// NumPy's, which takes two axes for a matrix.
Array Norm(X x, const Value& ord, const Axes& axis, KeepDims keep) {
  const ir::Shape axes = CheckAxes("linalg.norm", axis, x.ndim());
  if (std::holds_alternative<None>(ord) || axes.size() != 2)
    return norm(x, ReadAs<std::optional<double>>(ord), axis, keep);
  const Array y = MatrixNorm(moveaxis(x, {axes[0], axes[1]}, {-2, -1}),
                             KeepDims(false), ord);
  return keep ? expand_dims(y, {axes[0], axes[1]}) : y;
}

}  // namespace

std::vector<Function> LinalgFunctions() {
  constexpr std::string_view kOrder = "ord: float | str | None";
  std::vector<Function> functions = {
      Plain("linalg.cholesky", Cholesky, "x, upper=False, status=False")
          .Doc("L for which L L^H is `x`, or U for U^H U. It reads only that "
               "triangle."),
      Plain("linalg.solve", Solve, "x1|a, x2|b, status=False")
          .Doc("x for which `x1` x is `x2`, which is one vector or a stack of "
               "matrices."),
      Plain("linalg.inv", Inv, "x, status=False")
          .Doc("The inverse of each matrix."),
      Plain("linalg.solve_triangular", SolveTriangular,
            "a, b, lower=False, unit_diagonal=False, status=False")
          .Doc("As `solve`, with one triangle of `a`."),
      Plain("linalg.cho_solve", ChoSolve,
            "factor, b, upper=False, status=False")
          .Doc("As `solve`, given what `cholesky` makes of the matrix."),
      Plain("linalg.lu", Lu, "x")
          .Doc("P, L and U, whose product is `x`. It may be singular, or not "
               "square.",
               "return: LU"),
      Plain("linalg.lu_factor", LuFactor, "x, status=False")
          .Doc("L and U in one matrix, and the row that each was exchanged "
               "with.",
               "return: LUFactors"),
      Plain("linalg.lu_solve", LuSolve,
            "lu, pivots, b, adjoint=False, status=False")
          .Doc("As `solve`, given what `lu_factor` makes of the matrix, or "
               "with its conjugate transpose."),
      Plain("linalg.det", linalg::det, "x")
          .Doc("The determinant of each matrix."),
      Plain("linalg.slogdet", Slogdet, "x")
          .Doc("Each determinant's sign, and the logarithm of its magnitude.",
               "return: Slogdet"),
      Plain("linalg.qr", Qr, "x, mode='reduced'")
          .Doc("Q with orthonormal columns, and an upper triangle R.\n\nWith "
               "the mode 'complete', Q is square. With 'r', the result is R "
               "alone.",
               "return: Any"),
      Plain("linalg.eigh", Eigh, "x, UPLO='L', status=False")
          .Doc("The ascending eigenvalues, and the eigenvectors as columns, of "
               "the Hermitian matrix that one triangle makes.",
               "return: Eigen"),
      Plain("linalg.eigvalsh", Eigvalsh, "x, UPLO='L', status=False")
          .Doc("The eigenvalues of `eigh` alone."),
      Plain("linalg.eig", Eig, "x, status=False")
          .Doc("The complex eigenvalues of any square matrix, and its "
               "eigenvectors as columns.",
               "return: Eigen"),
      Plain("linalg.eigvals", Eigvals, "x, status=False")
          .Doc("The eigenvalues of `eig` alone."),
      Plain("linalg.svd", Svd, "x, full_matrices=True, status=False")
          .Doc("U, S and Vh, for which U diag(S) Vh is `x`. The singular "
               "values S descend.",
               "return: SVD"),
      Plain("linalg.svdvals", Svdvals, "x, status=False")
          .Doc("The singular values alone."),
      Plain("linalg.pinv", Pinv, "x, rtol|rcond=None, status=False")
          .Doc("The pseudo-inverse.\n\nSingular values of up to `rtol` times "
               "the greatest count as zero. By default that is the longer side "
               "times the dtype's eps."),
      Plain("linalg.matrix_rank", linalg::matrix_rank, "x, rtol=None")
          .Doc("How many singular values `pinv` would count."),
      Plain("linalg.lstsq", Lstsq, "a, b, rtol|rcond=None, status=False")
          .Doc("The shortest x that minimises the norm of b - a x, the squared "
               "residuals, the rank and the singular values.",
               "return: Lstsq"),
      Plain("linalg.matrix_power", linalg::matrix_power, "x, n")
          .Doc("Each matrix to a whole power. A negative one inverts it."),
      Plain("linalg.expm", linalg::expm, "x")
          .Doc("The exponential of each matrix."),
      Plain("linalg.cond", linalg::cond, "x")
          .Doc("The greatest singular value over the least."),
      Plain("linalg.vector_norm", linalg::vector_norm,
            "x, axis=None, keepdims=False, ord=2")
          .Doc("The norm of order `ord` over any axes, taken as one vector."),
      Plain("linalg.matrix_norm", MatrixNorm, "x, keepdims=False, ord='fro'")
          .Doc("Of each matrix. `ord` is 'fro', 'nuc', 1, 2, inf, or a "
               "negative of those numbers.",
               kOrder),
      Plain("linalg.norm", Norm, "x, ord=None, axis=None, keepdims=False")
          .Doc("NumPy's norm: of a vector along one axis, or of a matrix along "
               "two.",
               kOrder),
      Plain("linalg.diagonal", linalg::diagonal, "x, offset=0")
          .Doc("A diagonal of each matrix."),
      Plain("linalg.trace", linalg::trace, "x, offset=0, dtype=None")
          .Doc("The sum of a diagonal of each matrix."),
      Plain("linalg.outer", linalg::outer, "x1, x2")
          .Doc("The matrix of each element of one vector times each of "
               "another."),
  };
  // The standard has these in both namespaces.
  for (const auto topic : {ManipulationFunctions, ReductionFunctions}) {
    for (Function function : topic()) {
      for (const std::string_view name :
           {"linalg.cross", "linalg.matmul", "linalg.matrix_transpose",
            "linalg.tensordot", "linalg.vecdot"}) {
        if (function.name != name.substr(name.find('.') + 1)) continue;
        function.name = name;
        functions.push_back(function);
      }
    }
  }
  return functions;
}

}  // namespace tarry::frontend
