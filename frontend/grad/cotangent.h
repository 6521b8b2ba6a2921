// Adding up what a node's users pass back to it.

#ifndef TARRY_FRONTEND_GRAD_COTANGENT_H_
#define TARRY_FRONTEND_GRAD_COTANGENT_H_

#include <utility>
#include <vector>

#include "frontend/grad/tape.h"
#include "ir/shape.h"
#include "tarry/array.h"
#include "tarry/device.h"

namespace tarry::frontend {

// One user's part of a cotangent. It has at most one of the four forms that
// follow `value`.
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
  // The share is the matrix product of `value` and this.
  Array factor;
  // For the work that those leave undone.
  Math math = math_mode();
};

// Leaves shares in their forms until the end. So reading n rows of an array one
// by one costs n rows and not n arrays, and a weight that serves n steps gets
// one product and not n.
class Cotangent {
 public:
  bool empty() const { return IsNothing(dense_.value) && undone_.empty(); }
  void Add(Share share);
  // Hands its products to the cotangent of the transposed matrices, which
  // exchanges their factors and copies nothing.
  void MoveProductsTo(Cotangent& transposed);
  // The sum, with a gate or without, for the array `x`. It leaves this empty.
  Share Total(const Array& x);

 private:
  Share dense_;
  std::vector<Share> undone_;
};

// The value, with the gate applied.
Array Gated(const Share& share);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_GRAD_COTANGENT_H_
