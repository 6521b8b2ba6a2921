#include "tarry/indexing.h"

#include <algorithm>
#include <utility>

#include "frontend/grad/nodes.h"
#include "frontend/grad/record.h"
#include "frontend/ops/assignment.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/selection.h"
#include "tarry/elementwise.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"

namespace tarry {
namespace {

using frontend::Fail;
using frontend::ShapeOf;
using frontend::ShapeText;

// Indexes the leading axes of `x`.
Array Gather(std::string_view op, const Array& x,
             absl::Span<const Array> indices) {
  ir::Operation gather = {.op = ir::Op::kGather, .dtype = x.dtype()};
  std::vector<Array> operands = {x};
  for (const Array& index : indices) {
    operands.push_back(frontend::ToPositions(op, index));
    gather.shape = frontend::Broadcast(op, gather.shape, ShapeOf(index));
  }
  const bool reads = std::ranges::count(gather.shape, 0) == 0;
  const ir::ShapeSpan kept = ShapeOf(x).subspan(indices.size());
  gather.shape.insert(gather.shape.end(), kept.begin(), kept.end());
  if (ir::ElementCount(ShapeOf(x).first(indices.size())) > 0) {
    return frontend::Make(op, std::move(gather), operands);
  }
  if (reads) Fail<IndexError>(op, "no index is in range for an empty axis");
  frontend::CheckShape(op, gather.shape);
  return frontend::Constant(0, x.dtype(), gather.shape, frontend::DeviceOf(x));
}

// Indexes `axes` of `x`, and puts the indices' axes after `at` of the others.
Array GatherAxes(std::string_view op, const Array& x, ir::ShapeSpan axes,
                 absl::Span<const Array> indices, int at) {
  ir::Shape order = frontend::CopyShape(axes);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  const Array gathered = Gather(op, frontend::Permute(x, order), indices);
  const int64_t added = gathered.ndim() - (x.ndim() - std::ssize(axes));
  order = frontend::CheckAxes(op, all_axes, gathered.ndim());
  std::rotate(order.begin(), order.begin() + added, order.begin() + added + at);
  return frontend::Permute(gathered, order);
}

}  // namespace

Array frontend::Selected(const Array& x, const Selection& part) {
  Array view = View("index", x, part.shape, part.map);
  if (part.arrays.empty()) return view;
  return GatherAxes("index", view, part.array_axes, part.arrays,
                    part.arrays_at);
}

Array Array::operator()(const std::vector<Index>& indices) const {
  const Array x = frontend::Snapshot(*this);
  return frontend::Selected(x, frontend::Select(ShapeOf(x), indices));
}

Array take(const Array& x, const Array& indices, std::optional<Int> axis) {
  if (!axis) return Gather("take", ravel(x), {indices});
  const int along = frontend::CheckAxis("take", *axis, x.ndim());
  return GatherAxes("take", x, {along}, {indices}, along);
}

Array take(const Array& x, const Array& indices, std::optional<Int> axis,
           TakeMode mode) {
  const int64_t size =
      axis ? x.shape(frontend::CheckAxis("take", *axis, x.ndim())) : x.size();
  if (mode == TakeMode::raise || size == 0) return take(x, indices, axis);
  const Array at = frontend::ToPositions("take", indices);
  return take(
      x, mode == TakeMode::wrap ? remainder(at, size) : clip(at, 0, size - 1),
      axis);
}

Array take_along_axis(const Array& x, const Array& indices, Int axis) {
  constexpr std::string_view kOp = "take_along_axis";
  const int along = frontend::CheckAxis(kOp, axis, x.ndim());
  const auto fail = [&] {
    Fail<ShapeError>(kOp, "indices of shape ", ShapeText(ShapeOf(indices)),
                     " do not match shape ", ShapeText(ShapeOf(x)),
                     " away from axis ", along);
  };
  if (indices.ndim() != x.ndim()) fail();
  std::vector<Array> positions(x.ndim(), indices);
  for (int a = 0; a < x.ndim(); ++a) {
    if (a == along) continue;
    const int64_t size = x.shape(a);
    if (size != 1 && indices.shape(a) != 1 && indices.shape(a) != size) fail();
    ir::Shape line(x.ndim(), 1);
    line[a] = size;
    positions[a] = frontend::Iota(line, frontend::DeviceOf(x));
  }
  Array taken = Gather(kOp, x, positions);
  if (!frontend::IsRecorded({&x, 1}) || indices.shape(along) != 1) return taken;
  // With one pick from each line, the gradient is a comparison, which fuses.
  // Reading the position through a gather checks it, and counts from the end.
  const Array picked =
      take(frontend::Iota({x.shape(along)}, frontend::DeviceOf(x)), indices);
  return frontend::WithGradient(
      taken, {x, picked},
      [along](const Array& g, const Array&, absl::Span<const Array> in, int) {
        const Array here = frontend::Positions(in[0], along) == in[1];
        return frontend::SumTo(where(here, g, frontend::Number(0, g)),
                               ShapeOf(in[0]));
      });
}

}  // namespace tarry
