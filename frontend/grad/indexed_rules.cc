// The gradients of writes to part of an array.

#include <utility>

#include "frontend/grad/nodes.h"
#include "frontend/grad/rules.h"
#include "frontend/ops/build.h"
#include "tarry/operators.h"

namespace tarry::frontend {
namespace {

// A kScatter's operands.
struct Scatter {
  explicit Scatter(const Step& s)
      : target(s.operands[0]),
        values(s.operands[1]),
        indices(s.operands.subspan(2)) {}

  Array Read(const Array& x) const { return GatherFrom(x, indices); }
  Array Write(const Array& x, const Array& what, int64_t combiner) const {
    return ScatterInto(x, what, indices, combiner);
  }
  // For each place, the sum of a function of all that is combined there.
  template <typename Function>
  Array Total(Function function) const {
    return Write(function(target), function(values), kScatterSum);
  }

  const Array& target;
  const Array& values;
  const absl::Span<const Array> indices;
};

// Of duplicates, only the last is seen.
Share ReplaceRule(const Step& s) {
  const Scatter scatter(s);
  if (s.i == 0) return scatter.Write(s.g, Zeros(scatter.values), ir::kReplace);
  const size_t kept = s.node.shape.size() - scatter.indices.size();
  ir::Shape writes = CopyShape(ShapeOf(s.x).first(s.x.ndim() - kept));
  const Array order = Iota(writes, DeviceOf(s.g));
  const Array places = Constant(
      0, i64, ShapeOf(s.g).first(scatter.indices.size()), DeviceOf(s.g));
  const Array last = scatter.Read(
      scatter.Write(places, order, static_cast<int64_t>(ir::Combiner::kMax)));
  writes.resize(s.x.ndim(), 1);
  return {scatter.Read(s.g), Reshape(kGrad, last == order, writes)};
}

// The product of the other factors. A lone zero among them stays a factor, so
// that the second derivative is right too.
Share ProductRule(const Step& s) {
  const Scatter scatter(s);
  const auto is_zero = [](const Array& x) { return x == Number(0, x); };
  const auto count = [&](const Array& x) { return Cast(is_zero(x), i32); };
  const auto if_zero = [&](const Array& x) {
    return where(is_zero(x), x, Number(0, x));
  };
  const auto nonzero = [&](const Array& x) {
    return where(is_zero(x), Number(1, x), x);
  };
  const auto here = [&](const Array& x) {
    return s.i == 0 ? x : scatter.Read(x);
  };
  const Array product = scatter.Write(nonzero(scatter.target),
                                      nonzero(scatter.values), s.node.attrs[0]);
  const Array zeros = here(scatter.Total(count)) - count(s.x);
  const Array lone_zero = here(scatter.Total(if_zero)) - if_zero(s.x);
  const Array others = here(product) / nonzero(s.x) *
                       where(zeros == 0, Number(1, s.x), lone_zero);
  return where(zeros < 2, here(s.g) * others, Number(0, s.x));
}

Share ExtremeRule(const Step& s) {
  const Scatter scatter(s);
  const Array best = Make(kGrad, s.node, s.operands);
  const Array kept = Attains(scatter.target, best);
  const Array taken = Attains(scatter.values, scatter.Read(best));
  const DType wide = ir::ComputeType(s.g.dtype());
  const Array ties =
      scatter.Write(Cast(kept, i32), Cast(taken, i32), kScatterSum);
  const Array each = Cast(Cast(s.g, wide) / ties, s.g.dtype());
  return s.i == 0 ? Share(each, kept) : Share(scatter.Read(each), taken);
}

}  // namespace

Share UpdateRule(const Step& s) {
  const Array& values = s.operands[1];
  if (s.i == 0) return Make(kGrad, s.node, {s.g, Zeros(values)});
  return View(kGrad, s.g, ShapeOf(values),
              ir::ViewMap::Of(s.node.attrs, values.ndim()));
}

Share ScatterRule(const Step& s) {
  if (s.node.attrs[0] == ir::kReplace) return ReplaceRule(s);
  switch (s.node.combiner()) {
    case ir::Combiner::kSum:
      return s.i == 0 ? s.g : Scatter(s).Read(s.g);
    case ir::Combiner::kProd:
      return ProductRule(s);
    default:
      return ExtremeRule(s);
  }
}

Share ScatteredAlong(const Array& x, const Array& values,
                     const Array& positions, int axis) {
  Share share = values;
  for (int a = 0; a < x.ndim(); ++a) {
    share.indices.push_back(a == axis ? positions : Positions(x, a));
  }
  return share;
}

}  // namespace tarry::frontend
