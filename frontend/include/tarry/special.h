// Special functions of each element, with SciPy's names. They take real
// numbers, fuse like any others, and have gradients.

#ifndef TARRY_SPECIAL_H_
#define TARRY_SPECIAL_H_

#include "tarry/array.h"
#include "tarry/elementwise.h"
#include "tarry/export.h"

namespace tarry::special {

using tarry::erf;
using tarry::erfc;
using tarry::erfinv;

TARRY_API Array gamma(const Array& x);
inline Array gammaln(const Array& x) { return lgamma(x); }
// The derivative of `gammaln`, and its `n`th derivative, for n up to 16.
TARRY_API Array digamma(const Array& x);
TARRY_API Array polygamma(Int n, const Array& x);
// gamma(a) gamma(b) / gamma(a + b), and the logarithm of its magnitude.
TARRY_API Array beta(const Operand& a, const Operand& b);
TARRY_API Array betaln(const Operand& a, const Operand& b);
// The regularised incomplete gamma function, and 1 less that.
TARRY_API Array gammainc(const Operand& a, const Operand& x);
TARRY_API Array gammaincc(const Operand& a, const Operand& x);

// Bessel's functions of the first kind; the modified ones; and those times
// exp(-|x|).
TARRY_API Array j0(const Array& x);
TARRY_API Array j1(const Array& x);
TARRY_API Array i0(const Array& x);
TARRY_API Array i1(const Array& x);
TARRY_API Array i0e(const Array& x);
TARRY_API Array i1e(const Array& x);

// exp(x^2) erfc(x).
TARRY_API Array erfcx(const Array& x);
// The standard normal distribution function, its logarithm and its inverse.
TARRY_API Array ndtr(const Array& x);
TARRY_API Array log_ndtr(const Array& x);
TARRY_API Array ndtri(const Array& p);

}  // namespace tarry::special

#endif  // TARRY_SPECIAL_H_
