// What the files of special functions share.

#ifndef TARRY_FRONTEND_OPS_SPECIAL_H_
#define TARRY_FRONTEND_OPS_SPECIAL_H_

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "tarry/array.h"

namespace tarry::frontend {

// Applies `function` to the operands in f32 or f64, or always in f64 if it is
// `delicate`, and rounds what it gives to their float dtype.
Array OfReals(std::string_view op, absl::Span<const Operand> operands,
              bool delicate,
              absl::FunctionRef<Array(const std::vector<Array>&)> function);
Array OfReal(std::string_view op, const Array& x,
             Array (*function)(const Array&));

// The coefficients go from the constant term up, and are compiled in.
Array Polynomial(const Array& x, absl::Span<const double> coefficients);

// `y`, whose derivative by `x` is `slope(x, y)`.
Array WithSlope(const Array& y, const Array& x,
                Array (*slope)(const Array&, const Array&));

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_SPECIAL_H_
