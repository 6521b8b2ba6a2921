// What the files of tarry::nn share. `op` is the public name that an error
// begins with.

#ifndef TARRY_FRONTEND_NN_SUPPORT_H_
#define TARRY_FRONTEND_NN_SUPPORT_H_

#include <initializer_list>
#include <limits>
#include <string_view>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "tarry/array.h"
#include "tarry/convolution.h"
#include "tarry/loss.h"

namespace tarry::frontend {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The dtype of a call's result, and the one that it is computed in.
class Precision {
 public:
  // Integers and bools give f32. Throws for complex numbers.
  Precision(std::string_view op, std::initializer_list<Operand> operands);

  DType result() const { return result_; }
  DType wide() const { return ir::ComputeType(result_); }

  Array Widen(const Array& x) const;
  Array Round(const Array& x) const;

 private:
  DType result_;
};

// Throws unless `x`, which users know as `name`, has this shape.
void CheckHasShape(std::string_view op, std::string_view name, const Array& x,
                   ir::ShapeSpan shape);

// Throws unless `value` is from `least` to `most`.
void CheckBetween(std::string_view op, std::string_view name, double value,
                  double least, double most = kInfinity);

void CheckPositive(std::string_view op, std::string_view name, double value);

// Throws unless `x` has a batch axis and a channel axis.
int ChannelAxis(std::string_view op, const Array& x, nn::Layout layout);

// A vector, shaped to broadcast along `axis` of an array of this rank.
Array AlongAxis(const Array& vector, int axis, int rank);

// 0 to size - 1, likewise, for an array like `x`.
Array PositionsAlong(const Array& x, int axis, int64_t size);

// Positions for `take`, in which a negative one is out of range too.
Array NonNegative(std::string_view op, const Array& indices);

// `count` lengths that go with `x`, as i64. One that is not from 0 to `most` is
// an index error.
Array Lengths(std::string_view op, std::string_view name, const Array& lengths,
              const Array& x, int64_t count, int64_t most);

// The mean or the sum of losses, or themselves.
Array Reduce(const Array& losses, nn::Reduction reduction);

// `y`, a function of `x`, with `backward(cotangent, y, x)` as its gradient.
// That must capture no array that has one.
template <typename Backward>
Array WithBackward(const Array& x, const Array& y, Backward backward) {
  if (!IsRecording()) return y;
  return WithGradient(y, {x},
                      [backward](const Array& g, const Array& result,
                                 absl::Span<const Array> operands, int) {
                        return backward(g, result, operands[0]);
                      });
}

// The gradient of the input of a softmax that gave `y`.
Array SoftmaxGradient(const Array& g, const Array& y, const Axes& axis);

// `x` less its maximum along `axis`, which must not change the caller's result.
Array BelowMaximum(const Array& x, const Axes& axis);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_NN_SUPPORT_H_
