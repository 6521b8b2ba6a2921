// The transpose of a view, as views, pads and sums, all of which fuse.

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "frontend/grad/nodes.h"
#include "frontend/grad/rules.h"
#include "frontend/ops/build.h"
#include "ir/movement.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::frontend {
namespace {

// Up to this many overlapping windows are added one by one, and more are a
// reduction.
constexpr int64_t kMostAddedWindows = 4;

// `x` with `count` axes from `axis` on replaced by these.
Array Regrouped(const Array& x, int axis, int count, ir::ShapeSpan sizes) {
  ir::Shape shape = CopyShape(ShapeOf(x));
  shape.erase(shape.begin() + axis, shape.begin() + axis + count);
  shape.insert(shape.begin() + axis, sizes.begin(), sizes.end());
  return Reshape(kGrad, x, shape);
}

// Puts `step - 1` zeros between neighbours along an axis.
Array Dilated(const Array& x, int axis, int64_t step) {
  if (step == 1) return x;
  const int64_t size = x.shape(axis);
  const Array spaced =
      PadAxis(Regrouped(x, axis, 1, {size, 1}), axis + 1, 0, step - 1);
  return SliceAxis(Regrouped(spaced, axis, 2, {size * step}), axis,
                   slice((size - 1) * step + 1));
}

// Replaces axes i and j, at `axis` and the next, by one along which the
// elements with equal i + j are added.
Array SumOfAntidiagonals(Array x, int axis) {
  if (x.shape(axis) < x.shape(axis + 1)) x = swapaxes(x, axis, axis + 1);
  const int64_t terms = x.shape(axis + 1);
  const int64_t size = x.shape(axis) + terms - 1;
  if (terms <= kMostAddedWindows) {
    Array total;
    for (int64_t j = 0; j < terms; ++j) {
      const Array term =
          PadAxis(SliceAxis(x, axis + 1, j), axis, j, terms - 1 - j);
      total = j == 0 ? term : total + term;
    }
    return total;
  }
  const Array padded = PadAxis(x, axis, terms - 1, terms - 1);
  const Array flat = Regrouped(padded, axis, 2, {padded.shape(axis) * terms});
  ir::ViewMap skew = ir::IdentityMap(flat.ndim());
  skew.starts[axis] = (terms - 1) * terms;
  skew.axes[axis].step = terms;
  skew.axes.insert(skew.axes.begin() + axis + 1, {axis, 1 - terms});
  ir::Shape shape = CopyShape(ShapeOf(x));
  shape[axis] = size;
  return sum(View(kGrad, flat, shape, skew), axis + 1);
}

// Replaces axes i and j, at `axis` and the next, by one along which element
// (i, j) is added at i * hop + j.
Array OverlapAdd(const Array& x, int axis, int64_t hop) {
  const int64_t width = x.shape(axis + 1);
  const int64_t hops = ir::CeilDiv(width, hop);
  const Array whole = PadAxis(x, axis + 1, 0, hops * hop - width);
  const Array rows =
      hops == 1 ? whole
                : SumOfAntidiagonals(Regrouped(whole, axis + 1, 1, {hops, hop}),
                                     axis);
  return SliceAxis(Regrouped(rows, axis, 2, {rows.shape(axis) * hop}), axis,
                   slice((x.shape(axis) - 1) * hop + width));
}

}  // namespace

Share ViewRule(const Step& s) {
  const ir::ViewMap map = ir::ViewMap::Of(s.node);
  ir::Shape distinct = s.node.shape;
  ir::Shape order;
  for (int axis = 0; axis < s.node.rank(); ++axis) {
    if (map.axes[axis].step == 0) distinct[axis] = 1;
    if (distinct[axis] > 1) order.push_back(axis);
  }
  const auto rank_of = [&](int64_t axis) {
    return std::pair(map.axes[axis].source, -std::abs(map.axes[axis].step));
  };
  std::ranges::stable_sort(order, {}, rank_of);

  // With broadcasts summed, the other axes run forwards in the operand's order.
  Share share;
  share.starts = map.starts;
  ir::ViewMap forwards = {.starts = ir::Shape(s.node.rank())};
  ir::Shape sizes;
  for (const int64_t axis : order) {
    const auto [source, step] = map.axes[axis];
    forwards.axes.push_back({axis, step < 0 ? -1 : 1});
    sizes.push_back(distinct[axis]);
    if (step > 0) continue;
    forwards.starts[axis] = distinct[axis] - 1;
    share.starts[source] += step * (distinct[axis] - 1);
  }
  Array block = View(kGrad, SumTo(s.g, distinct), sizes, forwards);

  // From the last, the axes along each of the operand's become one, of step 1.
  ir::Shape shape(s.x.ndim(), 1);
  for (int at = static_cast<int>(order.size()) - 1; at >= 0; --at) {
    const int64_t source = map.axes[order[at]].source;
    int64_t step = std::abs(map.axes[order[at]].step);
    for (; at > 0 && map.axes[order[at - 1]].source == source; --at) {
      const int64_t hop = std::abs(map.axes[order[at - 1]].step);
      const int64_t unit = std::gcd(hop, step);
      block = OverlapAdd(Dilated(block, at, step / unit), at - 1, hop / unit);
      step = unit;
    }
    block = Dilated(block, at, step);
    shape[source] = block.shape(at);
  }
  share.value = Reshape(kGrad, block, shape);
  if (ir::ShapeSpan(shape) == ShapeOf(s.x)) share.starts.clear();
  return share;
}

}  // namespace tarry::frontend
