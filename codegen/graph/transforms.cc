#include "codegen/graph/transforms.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "ir/expression.h"
#include "ir/fourier.h"
#include "ir/results.h"

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::Fourier;
using ir::Op;
using ir::Shape;

constexpr int64_t kMostAxes = 3;

// Position i gets what was at -i, which wraps round.
Expression Reflected(const Expression& x, int axis) {
  const int64_t size = x.shape(axis);
  return ir::Concat(
      {x.Slice(axis, 0, 1), x.Strided(axis, size - 1, size - 1, -1)}, axis);
}

// The lowest and the highest frequency of the real axis each hold a spectrum
// that must be its own conjugate reflection.
Expression Hermitian(const Expression& x, const Fourier& fourier) {
  const int last = static_cast<int>(fourier.axes.back());
  const Expression edges =
      x.Strided(last, 0, fourier.length % 2 == 0 ? 2 : 1, fourier.length / 2);
  const ir::Attrs place = x.graph()[edges.id()].attrs;
  const Expression part = x.Iota({2});
  const Expression is_real = part == part.Integer(0);
  Expression fixed = Where(is_real, edges, x.Float(0));
  if (fourier.axes.size() > 1) {
    const Expression half = edges * x.Float(0.5);
    Expression mirror = half;
    for (const int64_t axis : fourier.axes) {
      if (axis != last) mirror = Reflected(mirror, static_cast<int>(axis));
    }
    fixed = Where(is_real, half + mirror, half - mirror);
  }
  return x.Make(Op::kUpdate, x.dtype(), x.shape(), place, {x, fixed});
}

bool SuitsCufft(const Fourier& fourier, ir::ShapeSpan shape) {
  const int64_t first = fourier.axes.front();
  for (int64_t i = 0; i < std::ssize(fourier.axes); ++i) {
    if (fourier.axes[i] != first + i) return false;
  }
  return ir::ElementCount(shape.first(first)) == 1 ||
         ir::ElementCount(shape.subspan(fourier.axes.back() + 1)) == 1;
}

// The last axis of a complex array stays where it is.
Expression Permuted(const Expression& x, Shape order) {
  if (x.rank() > std::ssize(order)) order.push_back(x.rank() - 1);
  return x.Permute(order);
}

Expression Transform(Expression x, Fourier fourier) {
  std::sort(fourier.axes.begin(), fourier.axes.end() - int{fourier.is_real()});
  if (std::ssize(fourier.axes) > kMostAxes) {
    Fourier rest = fourier;
    rest.axes.resize(fourier.axes.size() - kMostAxes);
    fourier.axes.erase(fourier.axes.begin(), fourier.axes.end() - kMostAxes);
    if (fourier.kind == Fourier::kToReal) {
      rest.kind = Fourier::kBackward;
      return Transform(Transform(x, rest), fourier);
    }
    if (fourier.kind == Fourier::kFromReal) rest.kind = Fourier::kForward;
    return Transform(Transform(x, fourier), rest);
  }
  const Shape shape = fourier.SignalShape(x.shape());
  Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (!SuitsCufft(fourier, shape)) {
    const auto others = std::ranges::stable_partition(order, [&](int64_t axis) {
      return std::ranges::count(fourier.axes, axis) == 0;
    });
    std::ranges::copy(fourier.axes, others.begin());
    std::iota(fourier.axes.begin(), fourier.axes.end(),
              others.begin() - order.begin());
  }
  x = Permuted(x, order);
  if (fourier.kind == Fourier::kToReal) x = Hermitian(x, fourier);
  const ir::NodeId result = ir::AddWithResults(
      x.graph(),
      {{.op = Op::kFourier, .dtype = x.dtype(), .attrs = fourier.ToAttrs()},
       {x.id()}})[0];
  Shape back(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
  return Permuted({x.graph(), result}, back);
}

}  // namespace

ir::Graph FitTransformsToCufft(const ir::Graph& graph) {
  return ir::RewriteResults(
      graph, [](ir::Graph& out, ir::NodeId, const ir::Node& node) {
        if (node.op != Op::kFourier) return std::vector<ir::NodeId>();
        // Nothing reads a second result, so the operand may stand for it.
        return std::vector{
            Transform({out, node.operands[0]}, Fourier::Of(node)).id(),
            node.operands[0]};
      });
}

}  // namespace tarry::codegen
