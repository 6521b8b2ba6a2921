#include "ir/expression.h"

#include <algorithm>
#include <utility>

#include "ir/movement.h"

namespace tarry::ir {

std::vector<NodeId> IdsOf(absl::Span<const Expression> expressions) {
  std::vector<NodeId> ids;
  ids.reserve(expressions.size());
  for (const Expression& x : expressions) ids.push_back(x.id());
  return ids;
}

Expression Expression::Make(Op op, DType dtype, Shape shape, Attrs attrs,
                            absl::Span<const Expression> operands) const {
  return {*graph_,
          graph_->Add({op, dtype, math_, std::move(shape), std::move(attrs)},
                      IdsOf(operands)),
          math_};
}

Expression Expression::Float(double value) const {
  return Make(Op::kConstant, dtype(), {},
              {Literal::FromDouble(value, dtype()).as_int()}, {});
}

Expression Expression::Integer(int64_t value) const {
  return Make(Op::kConstant, dtype(), {},
              {Literal::FromInt(value, dtype()).as_int()}, {});
}

Expression Expression::Iota(Shape shape) const {
  return Make(Op::kIota, i64, std::move(shape), {}, {});
}

Expression Expression::Cast(DType dtype) const {
  return dtype == this->dtype() ? *this
                                : Make(Op::kCast, dtype, shape(), {}, {*this});
}

Expression Expression::Bitcast(DType dtype) const {
  return dtype == this->dtype()
             ? *this
             : Make(Op::kBitcast, dtype, shape(), {}, {*this});
}

Expression Expression::Reshape(Shape shape) const {
  return shape == this->shape()
             ? *this
             : Make(Op::kReshape, dtype(), std::move(shape), {}, {*this});
}

Expression Expression::View(Shape shape, const ViewMap& map) const {
  return Make(Op::kView, dtype(), std::move(shape), map.ToAttrs(), {*this});
}

Expression Expression::Broadcast(Shape shape) const {
  if (shape == this->shape()) return *this;
  ViewMap map = IdentityMap(rank());
  for (int axis = 0; axis < rank(); ++axis) {
    if (this->shape(axis) == 1) map.axes[axis] = {};
  }
  return View(std::move(shape), map);
}

Expression Expression::Swap(int first, int second) const {
  if (Axis(first) == Axis(second)) return *this;
  ViewMap map = IdentityMap(rank());
  Shape swapped = shape();
  std::swap(map.axes[Axis(first)], map.axes[Axis(second)]);
  std::swap(swapped[Axis(first)], swapped[Axis(second)]);
  return View(std::move(swapped), map);
}

Expression Expression::Permute(ShapeSpan order) const {
  if (std::ranges::is_sorted(order)) return *this;
  ViewMap map = IdentityMap(rank());
  Shape permuted;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    map.axes[axis].source = order[axis];
    permuted.push_back(shape(static_cast<int>(order[axis])));
  }
  return View(std::move(permuted), map);
}

Expression Expression::Slice(int axis, int64_t start, int64_t length) const {
  return length == shape(axis) ? *this : Strided(axis, start, length, 1);
}

Expression Expression::Strided(int axis, int64_t start, int64_t length,
                               int64_t step) const {
  ViewMap map = IdentityMap(rank());
  map.axes[Axis(axis)].step = step;
  Shape sliced = shape();
  map.starts[Axis(axis)] = start;
  sliced[Axis(axis)] = length;
  return View(std::move(sliced), map);
}

Expression Expression::Pad(Shape shape, Literal fill) const {
  if (shape == this->shape()) return *this;
  return Make(Op::kPad, dtype(), std::move(shape), Attrs(rank()),
              {*this, Make(Op::kConstant, dtype(), {}, {fill.as_int()}, {})});
}

Expression Expression::Reduce(Combiner combiner, int axis) const {
  Shape reduced = shape();
  reduced[Axis(axis)] = 1;
  return Make(
      Op::kReduce, GivesIndex(combiner) ? i64 : dtype(), std::move(reduced),
      {static_cast<int64_t>(combiner), int64_t{1} << Axis(axis)}, {*this});
}

Expression Expression::ReduceTo(Combiner combiner, Shape shape) const {
  int64_t axes = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != this->shape(axis)) axes |= int64_t{1} << axis;
  }
  return Make(Op::kReduce, dtype(), std::move(shape),
              {static_cast<int64_t>(combiner), axes}, {*this});
}

Expression Expression::Take(const Expression& positions) const {
  Shape rows = shape();
  rows.back() = 1;
  return Make(
      Op::kGather, dtype(), positions.shape(), {},
      {Reshape({ElementCount(rows), shape(-1)}), Iota(rows), positions});
}

Expression Apply(Op op, absl::Span<const Expression> operands) {
  Shape shape;
  for (const Expression& x : operands) {
    if (x.rank() > std::ssize(shape))
      shape.insert(shape.begin(), x.rank() - shape.size(), 1);
    for (int axis = -x.rank(); axis < 0; ++axis) {
      if (x.shape(axis) != 1) shape.end()[axis] = x.shape(axis);
    }
  }
  const DType dtype =
      Info(op).gives == Gives::kBool ? bool_ : operands.back().dtype();
  return operands[0].Make(op, dtype, std::move(shape), {}, operands);
}

Expression Matmul(const Expression& a, const Expression& b) {
  Shape shape = a.shape();
  shape.back() = b.shape(-1);
  return a.Make(Op::kMatmul, a.dtype(), std::move(shape), {}, {a, b});
}

Expression Concat(absl::Span<const Expression> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Shape shape = parts[0].shape();
  for (const Expression& x : parts.subspan(1)) shape[axis] += x.shape(axis);
  return parts[0].Make(Op::kConcat, parts[0].dtype(), std::move(shape), {axis},
                       parts);
}

}  // namespace tarry::ir
