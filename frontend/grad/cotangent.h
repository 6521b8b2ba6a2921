// Adding up what a node's users pass back to it.

#ifndef TARRY_FRONTEND_GRAD_COTANGENT_H_
#define TARRY_FRONTEND_GRAD_COTANGENT_H_

#include <utility>
#include <vector>

#include "ir/shape.h"
#include "tarry/array.h"

namespace tarry::frontend {

// One user's part of a cotangent. At most one of the last three is set.
struct Share {
  Share() = default;
  Share(Array value, Array gate = {})
      : value(std::move(value)), gate(std::move(gate)) {}

  Array value;  // Nothing, for zero.
  // The share is zero where this is false, whatever `value` holds. Elementwise
  // rules pass it on, so an infinite slope in a branch that `where` did not
  // take makes no NaN.
  Array gate;
  // `value` is a block that begins here, in an array of zeros.
  ir::Shape starts;
  // `value` is scattered to these indices, in an array of zeros.
  std::vector<Array> indices;
};

// Keeps blocks and scattered shares until the end, so that reading n rows of an
// array one by one costs n rows and not n arrays.
class Cotangent {
 public:
  bool empty() const { return dense_.empty() && sparse_.empty(); }
  void Add(Share share);
  // The sum, with a gate or without, for the array `x`.
  Share Total(const Array& x) &&;

 private:
  std::vector<Share> dense_;  // At most one.
  std::vector<Share> sparse_;
};

// The value, with the gate applied.
Array Gated(const Share& share);

// The whole of a block or a scattered share, for the array `x`.
Array Dense(Share share, const Array& x);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_GRAD_COTANGENT_H_
