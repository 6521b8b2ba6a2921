#include "frontend/nn/support.h"

#include "frontend/ops/build.h"
#include "frontend/ops/promotion.h"
#include "tarry/elementwise.h"
#include "tarry/grad.h"
#include "tarry/indexing.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::frontend {

Precision::Precision(std::string_view op,
                     std::initializer_list<Operand> operands)
    : result_(PromoteToFloat(operands)) {
  if (ir::IsComplex(result_)) {
    Fail<DTypeError>(op, "takes real numbers, but got ", name(result_));
  }
}

Array Precision::Widen(const Array& x) const { return Cast(x, wide()); }

Array Precision::Round(const Array& x) const { return Cast(x, result_); }

void CheckHasShape(std::string_view op, std::string_view name, const Array& x,
                   ir::ShapeSpan shape) {
  if (ShapeOf(x) != shape) {
    Fail<ShapeError>(op, name, " has shape ", ShapeText(ShapeOf(x)),
                     ", but must have ", ShapeText(shape));
  }
}

void CheckBetween(std::string_view op, std::string_view name, double value,
                  double least, double most) {
  if (value >= least && value <= most) return;
  Fail<ValueError>(op, name, " must be ",
                   most == kInfinity
                       ? absl::StrCat("at least ", least)
                       : absl::StrCat("from ", least, " to ", most),
                   ", but is ", ScalarText(value));
}

void CheckPositive(std::string_view op, std::string_view name, double value) {
  if (!(value > 0))
    Fail<ValueError>(op, name, " must be above 0, but is ", ScalarText(value));
}

int ChannelAxis(std::string_view op, const Array& x, nn::Layout layout) {
  if (x.ndim() < 2) {
    Fail<ShapeError>(op, "the input needs a batch axis and a channel axis, ",
                     "but has shape ", ShapeText(ShapeOf(x)));
  }
  return layout == nn::Layout::channels_last ? x.ndim() - 1 : 1;
}

Array AlongAxis(const Array& vector, int axis, int rank) {
  ir::Shape shape(rank - axis, 1);
  shape[0] = vector.size();
  return Reshape("reshape", vector, shape);
}

Array PositionsAlong(const Array& x, int axis, int64_t size) {
  return AlongAxis(Iota({size}, DeviceOf(x)), axis, x.ndim());
}

Array NonNegative(std::string_view op, const Array& indices) {
  const Array positions = ToPositions(op, indices);
  return where(positions < 0, INT64_MAX, positions);
}

Array Lengths(std::string_view op, std::string_view name, const Array& lengths,
              const Array& x, int64_t count, int64_t most) {
  CheckHasShape(op, name, lengths, {count});
  CheckDevice(op, DeviceOf(x), lengths);
  return take(Iota({most + 1}, DeviceOf(x)), NonNegative(op, lengths), 0);
}

Array Reduce(const Array& losses, nn::Reduction reduction) {
  if (reduction == nn::Reduction::none || losses.ndim() == 0) return losses;
  if (reduction == nn::Reduction::mean) return mean(losses);
  return reduction == nn::Reduction::sum ? sum(losses)
                                         : sum(losses) / losses.shape(0);
}

Array SoftmaxGradient(const Array& g, const Array& y, const Axes& axis) {
  const Precision precision("softmax", {y});
  const Array p = precision.Widen(y);
  const Array wide = precision.Widen(g);
  return p * (wide - sum(wide * p, axis, keepdims));
}

Array BelowMaximum(const Array& x, const Axes& axis) {
  return x.size() == 0 ? x : x - max(stop_gradient(x), axis, keepdims);
}

}  // namespace tarry::frontend
