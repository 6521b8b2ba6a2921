// NumPy's everyday tools for measured data.

#ifndef TARRY_NUMERIC_H_
#define TARRY_NUMERIC_H_

#include <optional>

#include "tarry/array.h"
#include "tarry/export.h"
#include "tarry/reduction.h"

namespace tarry {

struct EqualNan : detail::Flag {
  using Flag::Flag;
};
// Makes NaN close to NaN.
inline constexpr EqualNan equal_nan{true};

// Whether |a - b| <= atol + rtol * |b|. An infinity is close only to itself.
TARRY_API Array isclose(const Operand& a, const Operand& b, double rtol = 1e-5,
                        double atol = 1e-8, EqualNan nans = EqualNan(false));
// Whether that holds everywhere, as an array with no axes.
TARRY_API Array allclose(const Operand& a, const Operand& b, double rtol = 1e-5,
                         double atol = 1e-8, EqualNan nans = EqualNan(false));

// Replaces NaN and the infinities. Those become the dtype's limits by default.
TARRY_API Array nan_to_num(const Array& x, double nan = 0,
                           std::optional<double> posinf = none,
                           std::optional<double> neginf = none);

// The line through the points (xp, fp), read at `x`. `xp` ascends. Outside it
// the result is `left` or `right`, or else the nearest of `fp`.
TARRY_API Array interp(const Operand& x, const Array& xp, const Array& fp,
                       std::optional<double> left = none,
                       std::optional<double> right = none);

// The covariance of the rows of `m`, and of `y` beneath them. Each row is one
// variable's observations. One variable gives a result with no axes.
TARRY_API Array cov(const Array& m, const std::optional<Array>& y = none,
                    Correction ddof = correction(1));

// The same as Pearson's correlations.
TARRY_API Array corrcoef(const Array& x, const std::optional<Array>& y = none);

// Which results to give: where the vectors overlap at all, as many as the
// longer has, or where one covers the other.
enum class Overlap : std::uint8_t { full, same, valid };

// Of two vectors, summed directly. `correlate` conjugates `v`.
TARRY_API Array convolve(const Array& a, const Array& v,
                         Overlap mode = Overlap::full);
TARRY_API Array correlate(const Array& a, const Array& v,
                          Overlap mode = Overlap::valid);

// The slope along an axis, by central differences, and at the ends by one-sided
// ones of order 1 or 2. `spacing` is a number, or a vector of coordinates.
TARRY_API Array gradient(const Array& f, const Operand& spacing = 1,
                         Int axis = -1, Int edge_order = 1);

// The integral along an axis by the trapezoidal rule, at the points `x`, or
// else at points that are `dx` apart.
TARRY_API Array trapezoid(const Array& y, const std::optional<Array>& x = none,
                          const Operand& dx = 1, Int axis = -1);

}  // namespace tarry

#endif  // TARRY_NUMERIC_H_
