// Factorisations, solvers and norms, with the names of the array API standard's
// `linalg`. Each works on the last two axes, and the others are a batch. They
// compute in f32, f64, c64 or c128: integers give the default float, and
// narrower floats give f32.
//
// If a matrix is singular or not positive definite, or its decomposition does
// not converge, reading any result that depends on it throws LinAlgError. Given
// a `status`, a function instead sets that to an i32 for each matrix, which is
// 0 for success, and gives NaN for the others.

#ifndef TARRY_SOLVERS_H_
#define TARRY_SOLVERS_H_

#include <cstdint>
#include <optional>

#include "tarry/array.h"
#include "tarry/export.h"
#include "tarry/linalg.h"
#include "tarry/manipulation.h"
#include "tarry/reduction.h"

namespace tarry::linalg {

using tarry::cross;
using tarry::matmul;
using tarry::matrix_transpose;
using tarry::tensordot;
using tarry::vecdot;

enum class Triangle : std::uint8_t { lower, upper };

// L for which L L^H is `x`, or U for U^H U. It reads only that triangle.
TARRY_API Array cholesky(const Array& x, Triangle triangle = Triangle::lower,
                         Array* status = nullptr);

// x for which `a` x is `b`. If `b` has one axis it is a vector, and otherwise a
// stack of matrices. The batches broadcast.
TARRY_API Array solve(const Array& a, const Array& b, Array* status = nullptr);
TARRY_API Array inv(const Array& x, Array* status = nullptr);

struct UnitDiagonal : detail::Flag {
  using Flag::Flag;
};
// Takes the diagonal for ones, and does not read it.
inline constexpr UnitDiagonal unit_diagonal{true};

// As `solve`, with one triangle of `a`.
TARRY_API Array solve_triangular(const Array& a, const Array& b,
                                 Triangle triangle,
                                 UnitDiagonal unit = UnitDiagonal(false),
                                 Array* status = nullptr);

// As `solve`, given what `cholesky` makes of the matrix.
TARRY_API Array cho_solve(const Array& factor, const Array& b,
                          Triangle triangle = Triangle::lower,
                          Array* status = nullptr);

struct Lu {
  Array P, L, U;
};
// x = P L U, with partial pivoting. The matrix may be singular, or not square.
TARRY_API Lu lu(const Array& x);

struct LuFactors {
  Array lu;      // L below the diagonal, and U from it up.
  Array pivots;  // Row i was exchanged with row pivots[i], in order. i32.
};
// The same, packed for `lu_solve`. The status is that of a solve with them, and
// no result becomes NaN.
TARRY_API LuFactors lu_factor(const Array& x, Array* status = nullptr);

struct WithAdjoint : detail::Flag {
  using Flag::Flag;
};
// Solves with the conjugate transpose of the matrix.
inline constexpr WithAdjoint adjoint{true};
// As `solve`, given what `lu_factor` makes of the matrix.
TARRY_API Array lu_solve(const LuFactors& factors, const Array& b,
                         WithAdjoint turned = WithAdjoint(false),
                         Array* status = nullptr);

struct Slogdet {
  Array sign, logabsdet;
};
TARRY_API Array det(const Array& x);
TARRY_API Slogdet slogdet(const Array& x);

// With `r`, the result has no Q.
enum class QrMode : std::uint8_t { reduced, complete, r };
struct Qr {
  Array Q, R;
};
TARRY_API Qr qr(const Array& x, QrMode mode = QrMode::reduced);

struct Eigen {
  Array eigenvalues, eigenvectors;  // Each vector is a column of norm 1.
};
// Of the Hermitian matrix that one triangle makes. The eigenvalues ascend.
TARRY_API Eigen eigh(const Array& x, Triangle triangle = Triangle::lower,
                     Array* status = nullptr);
TARRY_API Array eigvalsh(const Array& x, Triangle triangle = Triangle::lower,
                         Array* status = nullptr);
// Of any square matrix. The results are complex, and in no promised order.
TARRY_API Eigen eig(const Array& x, Array* status = nullptr);
TARRY_API Array eigvals(const Array& x, Array* status = nullptr);

struct FullMatrices : detail::Flag {
  using Flag::Flag;
};
// Gives U and Vh only as many vectors as there are singular values.
inline constexpr FullMatrices thin{false};
struct Svd {
  Array U, S, Vh;
};
// x = U diag(S) Vh. The singular values descend.
TARRY_API Svd svd(const Array& x, FullMatrices full = FullMatrices(true),
                  Array* status = nullptr);
TARRY_API Array svdvals(const Array& x, Array* status = nullptr);

// These three take singular values of up to `rtol` times the greatest for zero.
// By default that is the longer side times the dtype's `eps`.
TARRY_API Array pinv(const Array& x, std::optional<Operand> rtol = none,
                     Array* status = nullptr);
TARRY_API Array matrix_rank(const Array& x, std::optional<Operand> rtol = none);
struct Lstsq {
  Array solution;
  Array residuals;  // The squared norm of each column of b - a x.
  Array rank;
  Array singular_values;
};
// The shortest x that minimises the norm of b - a x.
TARRY_API Lstsq lstsq(const Array& a, const Array& b,
                      std::optional<Operand> rtol = none,
                      Array* status = nullptr);

// A negative power inverts `x`.
TARRY_API Array matrix_power(const Array& x, Int n);
// The exponential of a matrix.
TARRY_API Array expm(const Array& x);

// The norm of order `ord` over any axes, taken as one vector.
TARRY_API Array vector_norm(const Array& x, const Axes& axis = all_axes,
                            KeepDims keep = KeepDims(false), double ord = 2);
// Frobenius's norm, or that of order 1, 2 or infinity, or their negatives.
TARRY_API Array matrix_norm(const Array& x, std::optional<double> ord = none,
                            KeepDims keep = KeepDims(false));
// The sum of the singular values.
TARRY_API Array nuclear_norm(const Array& x, KeepDims keep = KeepDims(false));
// The greatest singular value over the least.
TARRY_API Array cond(const Array& x);

// Unlike those of the main namespace, these take the last two axes, and `outer`
// takes only vectors.
TARRY_API Array diagonal(const Array& x, Int offset = 0);
TARRY_API Array trace(const Array& x, Int offset = 0,
                      std::optional<DType> dtype = none);
TARRY_API Array outer(const Array& x1, const Array& x2);

}  // namespace tarry::linalg

#endif  // TARRY_SOLVERS_H_
