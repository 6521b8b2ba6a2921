// What the functions of tarry/solvers.h share. Matrices here are row-major, and
// `op` is the public name that an error begins with.

#ifndef TARRY_FRONTEND_LINALG_SUPPORT_H_
#define TARRY_FRONTEND_LINALG_SUPPORT_H_

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/transforms/procedure.h"
#include "ir/solver.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/operators.h"
#include "tarry/solvers.h"

namespace tarry::frontend {

// The operands in the one dtype in which they are computed. The first must be a
// stack of matrices, and square if it is asked to be.
enum class Sides : uint8_t { kAny, kSquare };
Arrays Matrices(std::string_view op, Sides sides, const Arrays& operands);

inline Array Adjoint(const Array& x) { return conj(matrix_transpose(x)); }
// A vector as a row or a column, to broadcast over matrices.
inline Array AsRow(const Array& x) { return expand_dims(x, -2); }
inline Array AsColumn(const Array& x) { return expand_dims(x, -1); }
// The batch's axes of a stack of matrices, and then `last`.
ir::Shape BatchAnd(const Array& x, ir::ShapeSpan last = {});
Array Rows(const Array& x, int64_t first, int64_t end);
Array Columns(const Array& x, int64_t first, int64_t end);
// Whether an element of a matrix like `x` is on the diagonal.
Array OnDiagonal(const Array& x);
// An identity for each matrix, with that many rows and columns.
Array IdentityLike(const Array& x, int64_t rows, int64_t columns);
// The Hermitian matrix that a lower triangle makes.
Array FromLower(const Array& x);

// One more than the position of the first zero on the diagonal, or else 0.
Array FirstZeroPivot(const Array& a);

// The results of a kSolver, with the sizes that its operands give it. Matrices
// go in and come out row-major, and no gradient passes. None is empty.
Arrays RunSolver(std::string_view op, ir::Solver solver,
                 const Arrays& operands);
// For the two kinds that solve. The batches of `b` and the factors broadcast.
Array SolveWith(std::string_view op, ir::Solver solver, const Array& b,
                const Arrays& factors);

// What becomes of the matrices for which `info` is not 0: their results are
// NaN, and with no `status`, reading them throws.
struct Verdict {
  Verdict(const Array& info, ir::Fault fault, Array* status);
  // One that passes every matrix.
  Verdict() = default;

  // `y` has this many axes after the batch's.
  Array Apply(const Array& y, int axes) const;

  Array good;
};

// Applies `solve` to a vector as a column, after checking its length.
Array WithColumns(std::string_view op, const Array& a, const Array& b,
                  absl::FunctionRef<Array(const Array&)> solve);

// x for which the triangle of `a`, or its adjoint, times x is `b`. It has a
// gradient, and checks nothing.
Array SolveTriangle(const Array& a, const Array& b, bool upper,
                    bool adjoint = false, bool unit = false);
// b times the inverse of the triangle's adjoint.
Array DivideByAdjoint(const Array& b, const Array& a, bool upper);

// `results`, whose gradient by `x` is what `rule` makes of their cotangents,
// of them followed by `others`, and of `x`.
using FactorRule = Array (*)(const Arrays& g, const Arrays& results,
                             const Array& x);
Arrays WithFactorRule(Arrays results, const Array& x, FactorRule rule,
                      const Arrays& others = {});

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_LINALG_SUPPORT_H_
