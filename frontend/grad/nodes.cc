#include "frontend/grad/nodes.h"

#include <utility>
#include <vector>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "ir/movement.h"
#include "tarry/reduction.h"

namespace tarry::frontend {

Array Number(int64_t value, const Array& like) {
  return Constant(value, like.dtype(), {}, DeviceOf(like));
}

Array Zeros(const Array& like) {
  return Constant(0, like.dtype(), ShapeOf(like), DeviceOf(like));
}

Array SumTo(const Array& x, ir::ShapeSpan shape) {
  const int added = x.ndim() - static_cast<int>(shape.size());
  std::vector<int64_t> axes;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (x.shape(axis) != (axis < added ? 1 : shape[axis - added])) {
      axes.push_back(axis);
    }
  }
  return Reshape(kGrad, axes.empty() ? x : sum(x, axes, keepdims), shape);
}

Array PadTo(const Array& x, ir::ShapeSpan starts, ir::ShapeSpan shape) {
  if (shape == ShapeOf(x)) return x;
  return Make(kGrad,
              {.op = ir::Op::kPad,
               .dtype = x.dtype(),
               .shape = CopyShape(shape),
               .attrs = CopyShape(starts)},
              {x, Number(0, x)});
}

Array PadAxis(const Array& x, int axis, int64_t before, int64_t after) {
  ir::Shape starts(x.ndim());
  ir::Shape shape = CopyShape(ShapeOf(x));
  starts[axis] = before;
  shape[axis] += before + after;
  return PadTo(x, starts, shape);
}

Array Block(const Array& x, ir::ShapeSpan starts, ir::ShapeSpan shape) {
  ir::ViewMap map = ir::IdentityMap(x.ndim());
  map.starts = CopyShape(starts);
  return View(kGrad, x, shape, map);
}

Array GatherFrom(const Array& x, absl::Span<const Array> indices) {
  ir::Operation gather = {.op = ir::Op::kGather, .dtype = x.dtype()};
  std::vector<Array> operands = {x};
  for (const Array& index : indices) {
    operands.push_back(index);
    gather.shape = Broadcast(kGrad, gather.shape, ShapeOf(index));
  }
  const ir::ShapeSpan kept = ShapeOf(x).subspan(indices.size());
  gather.shape.insert(gather.shape.end(), kept.begin(), kept.end());
  return Make(kGrad, std::move(gather), operands);
}

Array ScatterInto(const Array& x, const Array& values,
                  absl::Span<const Array> indices, int64_t combiner) {
  std::vector<Array> operands = {x, values};
  operands.insert(operands.end(), indices.begin(), indices.end());
  return Make(kGrad,
              {.op = ir::Op::kScatter,
               .dtype = x.dtype(),
               .shape = CopyShape(ShapeOf(x)),
               .attrs = {combiner}},
              operands);
}

Array Positions(const Array& x, int axis) {
  ir::Shape line(x.ndim(), 1);
  line[axis] = x.shape(axis);
  return Iota(line, DeviceOf(x));
}

}  // namespace tarry::frontend
