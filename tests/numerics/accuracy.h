// Measures math functions against the C library's in long double.

#ifndef TARRY_TESTS_NUMERICS_ACCURACY_H_
#define TARRY_TESTS_NUMERICS_ACCURACY_H_

#include <vector>

#include "ir/dtype.h"
#include "ir/op.h"

namespace tarry::numerics {

using Exact = long double;

struct Function {
  ir::Op op;
  Exact (*exact)(Exact x, Exact y);
  // The bound that docs/numerics.md states, for f32 and f64.
  double ulps = 4;
};

const std::vector<Function>& Functions();

// Operands that the dtype holds exactly.
struct Samples {
  DType dtype = f32;
  std::vector<double> x, y;
};

// Every pair of special values. Then every f16 or bf16, or seeded draws from
// every binade and from where functions are hard, up to TARRY_MATH_SAMPLES.
Samples DrawSamples(DType dtype);

// Infinite unless NaN, infinities and the sign are exactly right.
double UlpError(double got, Exact exact, DType dtype);

// Prints the largest error of `results`, and expects it within the bound.
void ExpectAccurate(const Function& function, const Samples& samples,
                    const std::vector<double>& results);

}  // namespace tarry::numerics

#endif  // TARRY_TESTS_NUMERICS_ACCURACY_H_
