// Products of vectors and matrices.

#ifndef TARRY_LINALG_H_
#define TARRY_LINALG_H_

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

// The matrix product over the last two axes; the axes before them broadcast. A
// vector is a row on the left and a column on the right.
TARRY_API Array matmul(const Array& x1, const Array& x2);

// NumPy's `dot`: sums over the last axis of `x1` and the last but one of `x2`,
// or its only one.
TARRY_API Array dot(const Array& x1, const Array& x2);

// The matrix of each element of `x1` times each element of `x2`.
TARRY_API Array outer(const Array& x1, const Array& x2);

}  // namespace tarry

#endif  // TARRY_LINALG_H_
