// The set of values that the numerics contract allows for one element, and
// interval arithmetic on such sets.

#ifndef TARRY_TESTS_DIFFERENTIAL_RANGE_H_
#define TARRY_TESTS_DIFFERENTIAL_RANGE_H_

#include <array>
#include <cstdint>
#include <string>

#include "ir/graph.h"

namespace tarry::differential {

// Its dtype is kept beside it. All-zero bytes are exactly zero.
struct Range {
  enum Nan : uint8_t { kNever, kMaybe, kAlways };

  // The ends, both allowed, with -0.0 below 0.0. Unused if always NaN.
  ir::Literal low;
  ir::Literal high;
  // How much more a sum may err by absorbing the operations that made this
  // element, as a multiply-add or a merged reduction does.
  double slack = 0;
  Nan nan = kNever;

  static Range Exactly(ir::Literal value, DType dtype);
  static Range Anything(DType dtype);
  // Rounds both ends to a float `dtype`.
  static Range Between(double low, double high, DType dtype);

  // Any NaN counts as the same value.
  bool exact() const {
    return nan == kAlways || (nan == kNever && low == high);
  }
  // The greatest absolute value of a float.
  double magnitude() const;
  bool Allows(ir::Literal value, DType dtype) const;
  std::string Text(DType dtype) const;
};

Range Hull(const Range& a, const Range& b, DType dtype);

// Of ComputeType(dtype): the greatest relative error of one rounding, the least
// positive value, the least normal one and the greatest.
struct Precision {
  explicit Precision(DType dtype);

  double unit;
  double tiny;
  double least_normal;
  double greatest;
};

using RangeOperands = std::array<Range, 3>;

// One element of an elementwise primitive; see reference::ApplyScalar. The
// result has no slack.
Range ApplyToRanges(ir::Op op, Math math, DType taken, DType given,
                    const RangeOperands& x);

// The slack of `product`, which is a * b.
double ProductSlack(const Range& a, const Range& b, const Range& product,
                    DType dtype);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_RANGE_H_
