#include "tests/differential/random_step.h"

#include <algorithm>
#include <vector>

namespace tarry::differential {
namespace {

// How many times larger than `x` a new term may be.
int64_t Room(const Generator& g, const Term& x) {
  // An empty array's partner in a product may have all its other axes.
  int64_t room = g.budget();
  for (const int64_t extent : x.shape) room /= std::max<int64_t>(extent, 1);
  return std::max<int64_t>(1, room);
}

int AnyAxis(Generator& g, const Term& x) {
  return static_cast<int>(g.Below(x.rank()));
}

// A term of `dtype` that broadcasts with `x`.
Term Partner(Generator& g, const Term& x, DType dtype) {
  for (int attempt = g.Chance(0.55) ? 6 : 0; attempt > 0; --attempt) {
    const Term other = g.Pick(g.terms());
    const std::optional<Shape> shape = BroadcastShapes(x.shape, other.shape);
    if (shape && ir::ElementCount(*shape) <= x.size() * Room(g, x)) {
      return Cast(other, dtype);
    }
  }
  if (g.Chance(0.35)) return g.AnyNumber(dtype);
  Shape shape = x.shape;
  if (x.rank() > 0 && g.Chance(0.5)) {
    int64_t& size = shape[AnyAxis(g, x)];
    size = size == 1 ? g.Size(1, Room(g, x)) : 1;
    shape.erase(shape.begin(), shape.begin() + AnyAxis(g, x));
  }
  if (g.Chance(0.1)) return Cast(g.Iota(shape), dtype);
  if (g.Chance(0.05) && !ir::IsComplex(dtype)) {
    return g.Constant(RandomElement(g, Filling::kWhole, dtype), dtype, shape);
  }
  return g.Data(dtype, shape);
}

// Keeps most results from being NaN, which would hide what follows.
Term IntoDomain(Generator& g, Op op, const Term& x) {
  if (!ir::IsFloat(x.dtype) || g.Chance(0.15)) return x;
  switch (op) {
    case Op::kSqrt:
    case Op::kLog1p:
      return Apply(Op::kAbs, {x});
    case Op::kRsqrt:
    case Op::kLog:
    case Op::kLog2:
    case Op::kLog10:
    case Op::kPow:
    case Op::kAcosh:
      return Apply(Op::kAbs, {x}) + g.Number(1, x.dtype);
    case Op::kAsin:
    case Op::kAcos:
    case Op::kAtanh:
    case Op::kErfinv:
      return x / (Apply(Op::kAbs, {x}) + g.Number(1, x.dtype));
    default:
      return x;
  }
}

Term RandomReshape(Generator& g, const Term& x) {
  if (x.size() == 0) return Reshape(x, {g.Between(0, 3), 0});
  Shape shape = x.shape;
  if (x.rank() > 1 && g.Chance(0.6)) {
    const int64_t axis = g.Below(x.rank() - 1);
    shape[axis + 1] *= shape[axis];
    shape.erase(shape.begin() + axis);
    if (g.Chance(0.6)) return Reshape(x, shape);
  }
  if (shape.empty()) return Expand(x, 0);
  const int64_t axis = g.Below(std::ssize(shape));
  int64_t factor = g.Size(1, shape[axis]);
  while (shape[axis] % factor != 0) --factor;
  shape[axis] /= factor;
  shape.insert(shape.begin() + axis + g.Below(2), factor);
  return Reshape(x, shape);
}

Term RandomSlice(Generator& g, const Term& x, int axis) {
  const int64_t size = x.shape[axis];
  if (size == 0 || g.Chance(0.02)) return Slice(x, axis, 0, 0);
  const int64_t step = g.Pick({1, 1, 1, 1, -1, -1, 2, -2, 3});
  const int64_t margin = std::min<int64_t>(size - 1, g.Chance(0.7) ? 2 : size);
  const int64_t skipped = g.Between(0, margin);
  const int64_t most = ir::CeilDiv(size - skipped, std::abs(step));
  const int64_t count = std::max<int64_t>(1, most - g.Between(0, margin));
  return Slice(x, axis, step > 0 ? skipped : size - 1 - skipped, count, step);
}

Term RandomPad(Generator& g, const Term& x) {
  Shape before(x.rank());
  Shape after(x.rank());
  for (int i = 0; i < 2; ++i) {
    const int axis = AnyAxis(g, x);
    const int64_t most = std::min<int64_t>(x.shape[axis] / 2 + 1, 9);
    before[axis] = g.Between(0, most);
    after[axis] = g.Between(0, most);
  }
  return Pad(x, before, after,
             g.Chance(0.8) ? g.AnyNumber(x.dtype) : g.Data(x.dtype, {}));
}

Term RandomConcat(Generator& g, const Term& x, int axis) {
  std::vector<Term> parts = {x};
  for (int64_t more = g.Pick({0, 1, 1, 1, 1, 2, 4, 11}); more > 0; --more) {
    Shape shape = x.shape;
    shape[axis] = g.Size(1, shape[axis]);
    Term part = g.Pick(g.terms());
    if (part.shape != x.shape) {
      part = g.Chance(0.5) ? RandomSlice(g, x, axis) : g.Data(x.dtype, shape);
    }
    parts.insert(parts.begin() + g.Below(std::ssize(parts) + 1),
                 Cast(part, x.dtype));
  }
  return Concat(parts, axis);
}

// For a gather from `x`, which is not empty, or a scatter into it.
std::vector<Term> RandomIndices(Generator& g, const Term& x) {
  const int indexed = g.Chance(0.6) ? 1 : AnyAxis(g, x) + 1;
  const int64_t slice =
      ir::ElementCount(ir::ShapeSpan(x.shape).subspan(indexed));
  const Shape shape = g.RandomShape(static_cast<int>(g.Below(3)),
                                    std::max<int64_t>(1, g.Volume() / slice));
  std::vector<Term> indices;
  for (int axis = 0; axis < indexed; ++axis) {
    const int64_t extent = x.shape[axis];
    Shape own = shape;
    if (!own.empty() && g.Chance(0.3)) own[g.Below(std::ssize(own))] = 1;
    const Term other = g.Pick(g.terms());
    if (g.Chance(0.6)) {
      indices.push_back(g.Data(i64, own, Filling::kIndex, extent));
      continue;
    }
    const bool fits = indexed == 1 && other.size() * slice <= g.budget();
    indices.push_back(
        Apply(Op::kRemainder, {fits ? Cast(other, i64) : g.Iota(own),
                               g.Number(static_cast<double>(extent), i64)}));
  }
  return indices;
}

// What to write over `old`: often something computed from it or from its array.
Term Replacement(Generator& g, const Term& old) {
  if (g.Chance(0.25)) return Broadcast(g.AnyNumber(old.dtype), old.shape);
  Term values = g.Data(old.dtype, old.shape);
  for (const Term& other : g.terms()) {
    if (other.shape == old.shape && g.Chance(0.3)) values = other;
  }
  values = Cast(values, old.dtype);
  if (g.Chance(0.6)) return values;
  return Apply(old.dtype == bool_ ? Op::kXor : Op::kAdd, {old, values});
}

Term ComplexElementwise(Generator& g, const Term& x) {
  const int part = static_cast<int>(g.Below(2));
  switch (g.Below(6)) {
    case 0:
      return Part(x, part);
    case 1:
      return Apply(Op::kNegative, {x});
    case 2:
      return Complex(Part(x, 0) * Part(x, 1), Part(x, part));
    case 3:
      return Apply(Op::kWhere,
                   {Apply(Op::kLess, {Part(x, part), Part(x, 1 - part)}), x,
                    Partner(g, x, x.dtype)});
    default:
      return Apply(g.Pick({Op::kAdd, Op::kSubtract}),
                   {x, Partner(g, x, x.dtype)});
  }
}

Term RandomMatmul(Generator& g, const Term& operand) {
  const Term x =
      ir::IsFloat(operand.dtype) ? operand : Cast(operand, g.FloatType());
  const bool on_left = g.Chance(0.5);
  Shape shape = x.shape;
  std::swap(shape[x.rank() - 1], shape[x.rank() - 2]);
  const int64_t depth = shape[x.rank() - (on_left ? 2 : 1)];
  shape[x.rank() - (on_left ? 1 : 2)] =
      g.Size(1, std::min(8 * Room(g, x), depth * Room(g, x)));
  const Term other =
      g.Chance(0.7)
          ? g.Data(x.dtype, shape)
          : Broadcast(g.Data(x.dtype, {shape.end() - 2, shape.end()}), shape);
  return on_left ? Matmul(x, other) : Matmul(other, x);
}

Term RandomReduction(Generator& g, const Term& x) {
  const Combiner combiner = g.AnyCombiner(x.dtype);
  int64_t axes = g.RandomAxes(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == 0 && combiner > Combiner::kProd) axes &= ~(1 << axis);
  }
  const Term reduced = Reduce(combiner, x, axes);
  if (g.Chance(0.35)) {
    return Apply(x.dtype == bool_ ? Op::kXor : Op::kSubtract,
                 {x, Cast(reduced, x.dtype)});
  }
  Shape squeezed;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if ((axes >> axis & 1) == 0) squeezed.push_back(x.shape[axis]);
  }
  return g.Chance(0.5) ? reduced : Reshape(reduced, squeezed);
}

}  // namespace

Term RandomElementwise(Generator& g, const Term& x) {
  if (ir::IsComplex(x.dtype)) return ComplexElementwise(g, x);
  if (g.Chance(0.12)) return Cast(x, g.AnyType());
  ir::OpInfo info = ir::Info(g.Pick(
      {Op::kAdd, Op::kSubtract, Op::kMultiply, Op::kMaximum, Op::kWhere}));
  if (g.Chance(0.6)) info = g.Pick(ir::AllOps());
  while (!info.elementwise || info.op == Op::kCast || info.op == Op::kSource ||
         info.op == Op::kGamma || info.op == Op::kBesselJ0 ||
         info.op == Op::kBesselJ1 || !ir::Accepts(info.takes, x.dtype)) {
    info = g.Pick(ir::AllOps());
  }
  while (info.op == Op::kBitcast) {
    const DType to = g.Pick(ir::kAllDTypes);
    if (to != bool_ && itemsize(to) == itemsize(x.dtype)) return Bitcast(x, to);
  }
  std::vector<Term> operands = {IntoDomain(g, info.op, x)};
  Term extent = x;
  for (int i = 1; i < info.operands; ++i) {
    const bool condition = info.op == Op::kWhere && i == 2;
    Term other = Partner(g, extent, x.dtype);
    if (condition) other = Apply(Op::kLess, {other, x});
    extent.shape = BroadcastShapes(extent.shape, other.shape).value();
    const bool first = condition || (info.op != Op::kPow && g.Chance(0.4));
    operands.insert(first ? operands.begin() : operands.end(), other);
  }
  return Apply(info.op, operands);
}

Term RandomMovement(Generator& g, const Term& x) {
  constexpr int kMaxRank = 16;
  if (x.rank() >= kMaxRank) return Reshape(x, {x.size()});
  if (x.rank() == 0) return Broadcast(x, {g.Size(1, g.budget())});
  const int axis = AnyAxis(g, x);
  const bool may_grow = x.size() <= g.budget();
  switch (g.Below(may_grow ? 12 : 6)) {
    case 0:
    case 1:
      return RandomReshape(g, x);
    case 2:
    case 3:
      return Permute(x, g.RandomOrder(x.rank()));
    case 6: {
      const int added = static_cast<int>(g.Below(x.rank() + 1));
      const Term expanded = Expand(x, added);
      Shape shape = expanded.shape;
      shape[added] = g.Size(1, 2 * Room(g, x));
      return Broadcast(expanded, shape);
    }
    case 7:
      if (x.shape[axis] == 0) return x;
      return Windows(x, axis,
                     g.Size(1, std::min(x.shape[axis], 3 * Room(g, x))),
                     g.Between(1, 3));
    case 8:
    case 9:
      return RandomPad(g, x);
    case 10:
    case 11:
      return RandomConcat(g, x, axis);
    default:
      return RandomSlice(g, x, axis);
  }
}

Term RandomUpdate(Generator& g, const Term& x) {
  Term view = x;
  Term shifted = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (g.Chance(0.4)) continue;
    view = g.Chance(0.25) && x.shape[axis] > 0
               ? Slice(view, axis, g.Below(x.shape[axis]), 1)
               : RandomSlice(g, view, axis);
    const int64_t count = view.shape[axis];
    shifted = Slice(shifted, axis, g.Pick<int64_t>({0, x.shape[axis] - count}),
                    count);
  }
  // It overlaps the view, which an update in place must not be caught by.
  if (g.Chance(0.25)) return Update(x, view, shifted);
  if (g.Chance(0.15)) view = Permute(view, g.RandomOrder(x.rank()));
  return Update(x, view, Replacement(g, view));
}

Term RandomScatter(Generator& g, const Term& x) {
  if (x.rank() == 0 || x.size() == 0) return x;
  const std::vector<Term> indices = RandomIndices(g, x);
  const Term old = Gather(x, indices);
  const int64_t how =
      g.Chance(0.3)
          ? ir::kReplace
          : static_cast<int64_t>(g.AnyCombiner(x.dtype, Combiner::kMin));
  const bool multiplies = how == static_cast<int64_t>(Combiner::kProd);
  return Scatter(how, x,
                 multiplies ? g.Data(x.dtype, old.shape, Filling::kNearOne)
                            : Replacement(g, old),
                 indices);
}

Term RandomStep(Generator& g, const Term& x) {
  const int64_t percent = g.Below(100);
  if (percent < 15) return RandomReduction(g, x);
  if (percent < 19 && x.rank() > 0) {
    return Scan(g.AnyCombiner(x.dtype, Combiner::kMin), x, AnyAxis(g, x));
  }
  if (percent < 23 && x.rank() > 0 && x.size() > 0) {
    return Gather(x, RandomIndices(g, x));
  }
  if (percent < 26 && x.rank() > 1) return RandomMatmul(g, x);
  if (percent < 28 && x.rank() > 0 && !ir::IsComplex(x.dtype)) {
    const SortResult op = g.Pick({kSortedValues, kSortedPositions});
    const int axis = AnyAxis(g, x);
    return Sort(op, x, axis, g.Chance(0.5));
  }
  if (percent < 31) return RandomScatter(g, x);
  if (percent < 35) return RandomUpdate(g, x);
  return percent < 60 ? RandomMovement(g, x) : RandomElementwise(g, x);
}

}  // namespace tarry::differential
