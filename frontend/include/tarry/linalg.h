// Products of vectors and matrices.

#ifndef TARRY_LINALG_H_
#define TARRY_LINALG_H_

#include <string_view>
#include <vector>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

// The matrix product over the last two axes; the axes before them broadcast. A
// vector is a row on the left and a column on the right.
TARRY_API Array matmul(const Array& x1, const Array& x2);

// A product for each of G groups, as in a mixture of experts. Group g runs from
// the end of the one before, or 0, up to ends[g].
//
// For `x1` [M, K] and `x2` [G, K, N], each group of rows is multiplied by its
// own matrix, and rows after the last group give zeros. For `x2` [K, N], each
// group of K is summed apart, which gives [G, M, N].
TARRY_API Array grouped_matmul(const Array& x1, const Array& x2,
                               const Array& ends);

// NumPy's `dot`: sums over the last axis of `x1` and the last but one of `x2`,
// or its only one.
TARRY_API Array dot(const Array& x1, const Array& x2);

// The matrix of each element of `x1` times each element of `x2`.
TARRY_API Array outer(const Array& x1, const Array& x2);

// Sums over the last axis of both, for each pair of their other positions.
TARRY_API Array inner(const Array& x1, const Array& x2);

// The Kronecker product: a copy of `x2` for each element of `x1`, times that.
TARRY_API Array kron(const Array& x1, const Array& x2);

// Sums conj(x1) * x2 along an axis. The other axes broadcast.
TARRY_API Array vecdot(const Array& x1, const Array& x2, Int axis = -1);

// Sums over the last `axes` of `x1` and the first of `x2`, or over those
// listed.
TARRY_API Array tensordot(const Array& x1, const Array& x2, Int axes = 2);
TARRY_API Array tensordot(const Array& x1, const Array& x2, const Axes& axes1,
                          const Axes& axes2);

// NumPy's notation: `einsum("bij,bjk->bik", a, b)`. It multiplies the cheapest
// pair of operands first.
TARRY_API Array einsum(std::string_view subscripts,
                       const std::vector<Array>& operands);
template <typename... Rest>
Array einsum(std::string_view subscripts, const Array& first,
             const Rest&... rest) {
  return einsum(subscripts, std::vector<Array>{first, rest...});
}

// A diagonal of two axes, as a last axis in their place; and its sum.
TARRY_API Array diagonal(const Array& x, Int offset = 0, Int axis1 = 0,
                         Int axis2 = 1);
TARRY_API Array trace(const Array& x, Int offset = 0, Int axis1 = 0,
                      Int axis2 = 1);

// A matrix with a vector on diagonal `k`; or that diagonal of a matrix.
TARRY_API Array diag(const Array& x, Int k = 0);

// The cross product along an axis of size 3. The other axes broadcast.
TARRY_API Array cross(const Array& x1, const Array& x2, Int axis = -1);

}  // namespace tarry

#endif  // TARRY_LINALG_H_
