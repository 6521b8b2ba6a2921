#include "tests/differential/families.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tarry/error.h"
#include "tests/differential/generator.h"
#include "tests/differential/random_step.h"

namespace tarry::differential {
namespace {

using Terms = std::vector<Term>;

// How far past the budget the families about length or work may go.
constexpr int64_t kStretch = 16;

int Rank(Generator& g, int low, int high) {
  return static_cast<int>(g.Between(low, high));
}

Term Sum(const Term& x, int64_t axes) {
  return Reduce(Combiner::kSum, x, axes);
}

Term Mean(Generator& g, const Term& x, int64_t axes) {
  const Term sum = Sum(x, axes);
  const int64_t count = x.size() / sum.size();
  return sum / g.Number(static_cast<double>(count), x.dtype);
}

// Half types are mostly widened first, as users do.
Term Widen(Generator& g, const Term& x) {
  return g.Chance(0.8) ? Cast(x, ir::ComputeType(x.dtype)) : x;
}

// The shape of a weight: `shape` on `axes`, and 1 elsewhere.
Shape Along(Shape shape, int64_t axes) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if ((axes >> axis & 1) == 0) shape[axis] = 1;
  }
  return shape;
}

// Extends the outputs by `steps` operations, mostly on the newest.
Terms Grow(Generator& g, Terms outputs, int64_t steps,
           Term (*step)(Generator&, const Term&)) {
  for (; steps > 0; --steps) {
    if (g.Chance(0.1)) {
      g.math =
          g.Pick({Math::standard, Math::standard, Math::strict, Math::fast});
    }
    if (g.Chance(0.12)) outputs.push_back(g.Pick(g.terms()));
    Term& x = outputs[g.Chance(0.8) ? outputs.size() - 1
                                    : g.Below(std::ssize(outputs))];
    x = step(g, x);
  }
  if (g.Chance(0.3)) outputs.push_back(g.Pick(g.terms()));
  return outputs;
}

Terms AnyGraph(Generator& g) {
  Shape shape = g.RandomShape(g.Pick({0, 1, 2, 2, 2, 3, 3, 3, 4, 5}),
                              g.Chance(0.3) ? g.Size(1, 200) : g.Volume());
  if (!shape.empty() && g.Chance(0.04)) shape[g.Below(std::ssize(shape))] = 0;
  return Grow(g, {g.Data(g.AnyType(), shape)}, g.Size(3, 20), RandomStep);
}

// Large enough to meet the limits on one kernel. Floats would soon be all NaN.
Terms Deep(Generator& g) {
  const Shape shape = g.RandomShape(Rank(g, 1, 3), g.Size(1, 300));
  Terms outputs = {g.Data(g.Pick({i32, i64, u16}), shape)};
  const double moving = g.Pick({0.0, 0.1, 0.5});
  for (int64_t steps = g.Size(30, 300); steps > 0; --steps) {
    const Term x = outputs.back();
    const Term y = g.Chance(moving) ? RandomMovement(g, x) : x;
    const Term other = Cast(g.Pick(g.terms()), x.dtype);
    const Op op = g.Pick({Op::kAdd, Op::kSubtract, Op::kXor});
    if (g.Chance(0.02)) outputs.push_back(x);
    // An empty array's other axes count, since a sum can bring them back.
    int64_t span = 1;
    for (int64_t size : y.shape) span *= std::max<int64_t>(size, 1);
    if (span > 4 * ir::ElementCount(shape)) continue;
    outputs.back() =
        Apply(op, {y, other.shape == y.shape ? other
                      : g.Chance(0.1)        ? Sum(y, g.RandomAxes(y.rank()))
                                             : g.Data(x.dtype, y.shape)});
  }
  return outputs;
}

Terms ManyAxes(Generator& g) {
  Shape shape(Rank(g, 6, 16), 1);
  for (int64_t axis : g.RandomOrder(static_cast<int>(shape.size()))) {
    const int64_t room = g.budget() / ir::ElementCount(shape);
    shape[axis] = std::min(room, g.Between(1, 3));
  }
  const Term x = g.Data(g.AnyType(), shape);
  return Grow(g, {Permute(x, g.RandomOrder(x.rank()))}, g.Between(1, 4),
              RandomStep);
}

Terms Elementwise(Generator& g) {
  const Shape shape = g.RandomShape(Rank(g, 1, 3), g.Size(50, 3000));
  const DType dtype = g.AnyType();
  const Filling::Kind kind = g.Pick({Filling::kSpecial, Filling::kAnyBits});
  for (int i = 0; i < 3; ++i) g.Data(dtype, shape, kind);
  Terms outputs;
  for (int64_t count = g.Between(3, 10); count > 0; --count) {
    outputs.push_back(RandomElementwise(g, g.Pick(g.terms())));
  }
  return Grow(g, outputs, g.Below(6), RandomElementwise);
}

Terms Movement(Generator& g) {
  const Term x = g.Data(g.AnyType(), g.RandomShape(Rank(g, 1, 4), g.Volume()));
  return Grow(g, {x}, g.Between(2, 8), [](Generator& g, const Term& x) {
    return g.Chance(0.8) ? RandomMovement(g, x) : RandomElementwise(g, x);
  });
}

Terms Softmax(Generator& g, const Shape& shape, int64_t axes) {
  const DType dtype = g.FloatType();
  Term x = Widen(g, g.Chance(0.25) ? g.Data(dtype, shape, Filling::kMasked)
                                   : g.Data(dtype, shape));
  if (g.Chance(0.3)) x = x * g.Number(g.Pick({0.125, 3.0, 40.0}), x.dtype);
  const Term peak =
      g.Chance(0.9) ? Reduce(Combiner::kMax, x, axes) : Mean(g, x, axes);
  const Term e = Apply(Op::kExp, {x - peak});
  const Term total = Sum(e, axes);
  const Term log_sum = Apply(Op::kLog, {total}) + peak;
  const Term y = Cast(g.Chance(0.75) ? e / total : x - log_sum, dtype);
  return g.Pick<Terms>({{y},
                        {y},
                        {y},
                        {log_sum},
                        {y, log_sum},
                        {total, Broadcast(total, shape)}});
}

Terms Norm(Generator& g, const Shape& shape, int64_t axes) {
  const DType dtype = g.FloatType();
  Term input = g.Chance(0.25) ? g.Data(dtype, shape, Filling::kLargeMean)
                              : g.Data(dtype, shape);
  if (g.Chance(0.3)) input = input + g.Data(dtype, shape);
  const Term x = Widen(g, input);
  const Term mean =
      g.Chance(0.9) ? Mean(g, x, axes) : Reduce(Combiner::kMin, x, axes);
  const Term d = g.Chance(0.7) ? x - mean : x;
  const Term variance = Mean(g, d * d, axes);
  Term y = d * Apply(Op::kRsqrt, {variance + g.Number(1e-3, x.dtype)});
  if (g.Chance(0.6)) {
    y = y * g.Data(x.dtype, Along(shape, g.Chance(0.7) ? axes : ~axes));
  }
  y = Cast(y, dtype);
  return g.Pick<Terms>({{y},
                        {y},
                        {y, input},
                        {mean, variance},
                        {y, mean, variance},
                        {variance, Broadcast(variance, shape)}});
}

Terms Reductions(Generator& g, const Shape& shape, int64_t axes) {
  const DType dtype = g.AnyType();
  const Combiner combiner = g.AnyCombiner(dtype);
  Term x = combiner == Combiner::kProd ? g.Data(dtype, shape, Filling::kNearOne)
                                       : g.Data(dtype, shape);
  if (combiner == Combiner::kSum && g.Chance(0.4)) {
    x = x - g.Data(dtype, shape);
    x = x * x;
  }
  Terms outputs = {Reduce(combiner, x, axes)};
  if (g.Chance(0.25)) outputs.push_back(Reduce(g.AnyCombiner(dtype), x, axes));
  if (g.Chance(0.15)) {
    outputs.push_back(Reduce(g.AnyCombiner(dtype), x, g.RandomAxes(x.rank())));
  }
  if (g.Chance(0.2)) {
    outputs.push_back(Apply(Op::kEqual, {x, Cast(outputs[0], dtype)}));
  }
  return outputs;
}

template <auto Outline>
Terms OverAnyAxes(Generator& g) {
  const int rank = g.Pick({1, 2, 2, 2, 3, 3, 4});
  return Outline(g, g.RandomShape(rank, g.Volume()), g.RandomAxes(rank));
}

Terms LongLines(Generator& g) {
  const int64_t length = g.Size(g.budget() / 4 + 1, kStretch * g.budget());
  const int64_t lines = g.Size(1, kStretch * g.budget() / 2 / length);
  const auto outline = g.Pick({Softmax, Norm, Reductions});
  return g.Chance(0.75) ? outline(g, {lines, length}, 0b10)
                        : outline(g, {length, lines}, 0b01);
}

// Each row starts at another place in a vector.
Terms OddRows(Generator& g) {
  const int64_t width = g.Between(g.budget() / 50, g.budget() * 3 / 2) | 1;
  return Norm(g, {g.Between(3, 9), width}, 0b10);
}

Terms NormBackward(Generator& g) {
  const DType dtype = g.FloatType();
  const int64_t width = g.Size(2, std::min<int64_t>(g.budget() / 4, 20000));
  Shape shape = g.RandomShape(Rank(g, 1, 2), 2 * g.Volume() / width + 2);
  const int64_t row = int64_t{1} << shape.size();
  shape.push_back(width);
  const Term x = Widen(g, g.Data(dtype, shape));
  const Term dy = Cast(g.Data(dtype, shape), x.dtype);
  Term unit = x;
  if (g.Chance(0.6)) {
    const Term d = x - Mean(g, x, row);
    unit = d * Apply(Op::kRsqrt, {Mean(g, d * d, row) + g.Number(1, x.dtype)});
  }
  const Term scaled = dy * g.Data(x.dtype, {width});
  const Term dx =
      scaled - Mean(g, scaled, row) - unit * Mean(g, scaled * unit, row);
  return {Cast(dx, dtype), Sum(dy * unit, row - 1),
          Reduce(g.AnyCombiner(x.dtype, Combiner::kMin), dy, row - 1)};
}

Terms CrossEntropy(Generator& g) {
  const Shape shape = g.RandomShape(2, g.Volume());
  const Term x = Widen(g, g.Data(g.FloatType(), shape));
  const Term labels = g.Data(i64, {shape[0], 1}, Filling::kIndex, shape[1]);
  const Term shifted = x - Reduce(Combiner::kMax, x, 0b10);
  const Term log_p =
      shifted - Apply(Op::kLog, {Sum(Apply(Op::kExp, {shifted}), 0b10)});
  const Term picked =
      Gather(g.Chance(0.5) ? log_p : x, {g.Iota({shape[0], 1}), labels});
  const Term one_hot = Apply(Op::kEqual, {g.Iota({shape[1]}), labels});
  const Term gradient = Apply(Op::kExp, {log_p}) - Cast(one_hot, x.dtype);
  const Term loss = Mean(g, picked, 0b11);
  return g.Pick<Terms>({{loss}, {loss, gradient}, {picked, gradient}});
}

Terms Lookup(Generator& g) {
  const Shape shape = g.RandomShape(Rank(g, 1, 3), g.Volume());
  const Term table = g.Data(g.AnyType(), shape);
  const Term indices =
      g.Data(i64, g.RandomShape(Rank(g, 0, 2), 2 * shape[0]),
             g.Pick({Filling::kIndex, Filling::kBadIndex}), shape[0]);
  const Term found = Gather(table, {indices});
  if (g.Chance(0.6)) return {found};
  const auto maximum = static_cast<int64_t>(Combiner::kMax);
  return {Scatter(g.Pick({ir::kReplace, maximum}), table,
                  g.Data(table.dtype, found.shape), {indices})};
}

// Into few bins or many.
Terms Scatters(Generator& g) {
  const DType dtype = g.AnyType();
  const Shape shape = g.RandomShape(Rank(g, 1, 3), g.Size(1, g.budget()));
  const Term x = g.Chance(0.4) ? Broadcast(g.AnyNumber(dtype), shape)
                               : g.Data(dtype, shape);
  return Grow(g, {x}, g.Pick({1, 1, 2}), RandomScatter);
}

// Chains of writes to an array that may be overwritten, with reads between.
Terms Assignments(Generator& g) {
  const DType dtype = g.AnyType();
  const Shape shape = g.RandomShape(Rank(g, 1, 3), g.Volume());
  const Term x =
      g.Input(dtype, shape, {.seed = g.Bits()}, {.donatable = g.Chance(0.7)});
  return Grow(g, {x}, g.Between(1, 6), [](Generator& g, const Term& x) {
    return g.Pick({RandomUpdate, RandomUpdate, RandomUpdate, RandomUpdate,
                   RandomScatter, RandomElementwise})(g, x);
  });
}

Terms Sorts(Generator& g) {
  const int rank = g.Pick({1, 1, 2, 2, 3});
  const Shape shape = g.RandomShape(rank, g.Volume() * g.Pick({1, 1, 4}));
  const DType dtype = g.AnyType();
  const Term x = g.Data(dtype, shape,
                        g.Pick({Filling::kOrdinary, Filling::kWhole,
                                Filling::kSpecial, Filling::kAnyBits}));
  const int axis = g.Chance(0.5) ? rank - 1 : Rank(g, 0, rank - 1);
  const bool descending = g.Chance(0.5);
  const Term values = Sort(kSortedValues, x, axis, descending);
  const Term positions = Sort(kSortedPositions, x, axis, descending);
  return g.Pick<Terms>({{values}, {positions}, {values, positions}});
}

Terms ComplexGraph(Generator& g) {
  const Shape shape = g.RandomShape(Rank(g, 0, 3), g.Volume());
  return Grow(g, {g.Data(g.Pick({c64, c128}), shape)}, g.Between(1, 8),
              RandomStep);
}

Terms Transpose(Generator& g) {
  const int rank = g.Pick({2, 2, 3, 3, 4});
  Shape shape = g.RandomShape(rank, g.Volume());
  if (g.Chance(0.25)) {
    shape = g.RandomShape(rank - 1, g.Volume() / 3 + 1);
    shape.insert(g.Chance(0.5) ? shape.end() : shape.end() - 1,
                 g.Between(2, 5));
  }
  Shape order = g.RandomOrder(rank);
  if (order.back() == rank - 1) std::swap(order.back(), order.front());
  const Term x = g.Data(g.AnyType(), shape);
  const Term y = Cast(Permute(x, order), g.Chance(0.6) ? x.dtype : g.AnyType());
  if (g.Chance(0.3)) return {y};
  const Term z = Apply(y.dtype == bool_ ? Op::kXor : Op::kSubtract,
                       {y, g.Data(y.dtype, y.shape)});
  return g.Chance(0.8) ? Terms{z} : Terms{z, RandomElementwise(g, x)};
}

// The centre less some neighbours, over the interior.
Term StencilStep(Generator& g, const Term& u, const Shape& radii) {
  const auto shifted = [&](const Shape& shift) {
    Term view = u;
    for (int axis = 0; axis < u.rank(); ++axis) {
      if (radii[axis] == 0) continue;
      view = Slice(view, axis, radii[axis] + shift[axis],
                   u.shape[axis] - 2 * radii[axis]);
    }
    return view;
  };
  Term total = shifted(Shape(u.rank())) * g.Number(3, u.dtype);
  for (int axis = 0; axis < u.rank(); ++axis) {
    for (int64_t offset = -radii[axis]; offset <= radii[axis]; ++offset) {
      Shape shift(u.rank());
      const int64_t other = g.Below(u.rank());
      if (g.Chance(0.15)) shift[other] = radii[other];
      shift[axis] = offset;
      if (offset != 0) total = total - shifted(shift);
    }
  }
  return total;
}

Terms Stencil(Generator& g) {
  const int64_t steps = g.Pick({1, 1, 2, 3});
  Shape shape = g.RandomShape(Rank(g, 1, 3), g.Volume());
  Shape radii;
  for (int64_t& size : shape) {
    const int64_t radius = g.Pick({0, 1, 1, 1, 1, 2});
    radii.push_back(size > 2 * steps * radius ? radius : 0);
  }
  const bool padded = g.Chance(0.4);
  Term u = g.Data(g.NumberType(), shape);
  for (int64_t step = 0; step < steps; ++step) {
    if (padded) u = Pad(u, radii, radii, g.Number(0, u.dtype));
    u = StencilStep(g, u, radii);
  }
  return {u};
}

Terms Rotary(Generator& g) {
  const DType dtype = g.FloatType();
  const int64_t half = g.Size(1, 128);
  Shape shape = g.RandomShape(Rank(g, 1, 3), g.Volume() / half / 2 + 1);
  const int last = static_cast<int>(shape.size());
  shape.push_back(2 * half);
  const Term x = g.Data(dtype, shape);
  const int64_t step = g.Pick({1, 1, 2});
  const Term a = Slice(x, last, 0, half, step);
  const Term b = Slice(x, last, step == 1 ? half : 1, half, step);
  const Shape angles = Along(a.shape, 1 << last | 1 << g.Below(last));
  const Term cosine = g.Data(dtype, angles);
  const Term sine = g.Data(dtype, angles);
  const Term p = a * cosine - b * sine;
  const Term q = b * cosine + a * sine;
  if (step == 1) return {Concat({p, q}, last)};
  return {Reshape(Concat({Expand(p, last + 1), Expand(q, last + 1)}, last + 1),
                  shape)};
}

// Distances, nearest centres and n-body forces.
Terms Pairs(Generator& g) {
  const DType dtype = g.FloatType();
  const bool forces = g.Chance(0.3);
  const int64_t depth = forces ? g.Between(2, 4) : g.Size(2, 130);
  const int64_t pairs = kStretch / 2 * g.Volume() / depth + 4;
  const auto side = static_cast<int64_t>(std::sqrt(pairs));
  const int64_t m = g.Size(side / 4 + 1, side);
  const Term a = Widen(g, g.Data(dtype, {forces ? side : pairs / m, depth}));
  const Term b = forces ? a : Cast(g.Data(dtype, {m, depth}), a.dtype);
  const Term d = Expand(a, 1) - Expand(b, 0);
  const Term distance = Sum(
      g.Pick({d * d, d * d, Apply(Op::kAbs, {d}), Expand(a, 1) * b}), 0b100);
  if (forces) {
    const Term inverse =
        Apply(Op::kRsqrt, {Sum(d * d, 0b100) + g.Number(0.25, a.dtype)});
    const Term mass = g.Data(a.dtype, {side, 1});
    return {Sum(d * (mass * inverse * inverse * inverse), 0b010)};
  }
  const Term nearest = Reduce(Combiner::kArgMin, distance, 0b010);
  const Term least = Reduce(Combiner::kMin, distance, 0b010);
  const Term weights = Apply(Op::kExp, {least - distance});
  const Term mass = g.Data(a.dtype, {m, 1});
  return g.Pick<Terms>({{distance},
                        {nearest},
                        {nearest, least},
                        {least},
                        {distance, least},
                        {Sum(weights, 0b010)},
                        {Sum(distance * mass, 0b010)}});
}

Terms Scans(Generator& g) {
  const int rank = g.Pick({1, 1, 2, 2, 3});
  const Shape shape = g.RandomShape(rank, g.Volume() * g.Pick({1, 1, 4}));
  const DType dtype = g.AnyType();
  const Combiner combiner = g.AnyCombiner(dtype, Combiner::kMin);
  Term x = combiner == Combiner::kProd ? g.Data(dtype, shape, Filling::kNearOne)
                                       : g.Data(dtype, shape);
  if (combiner == Combiner::kSum && g.Chance(0.3)) x = x * x;
  const int axis = g.Chance(0.5) ? rank - 1 : Rank(g, 0, rank - 1);
  Terms outputs = {Scan(combiner, x, axis)};
  if (g.Chance(0.3)) outputs[0] = Apply(Op::kMaximum, {outputs[0], x});
  if (g.Chance(0.2)) outputs.push_back(Scan(Combiner::kMax, x, axis));
  return outputs;
}

// Rows of several tiles, and enough of them to fill a small device.
Terms ManyScans(Generator& g) {
  const int axis = Rank(g, 0, 1);
  const int64_t few = axis == 0 ? g.Between(17, 70) : g.Between(4, 12);
  const Term x =
      g.Data(g.NumberType(), {few, kStretch / 2 * g.budget() / few + 1});
  const Term y = Scan(g.Pick({Combiner::kSum, Combiner::kMax}), x, axis);
  return {g.Chance(0.3) ? y - x : y};
}

// Scans among reductions and other scans of the same axis.
Terms Running(Generator& g) {
  const int64_t width = g.Size(2, g.Pick({60, 300, 300, 3000}));
  const int64_t rows = 4 * g.Volume() / width + 1;
  const int axis = g.Chance(0.7) ? 1 : 0;
  const DType dtype = g.Chance(0.6) ? g.Pick({i32, i64, u8}) : g.NumberType();
  Term x = g.Data(dtype, axis == 1 ? Shape{rows, width} : Shape{width, rows});
  const auto combiner = [&] {
    return g.Pick({Combiner::kSum, Combiner::kSum, Combiner::kMax});
  };
  Terms outputs;
  for (int64_t steps = g.Between(1, 4); steps > 0; --steps) {
    const Term y = g.Chance(0.65) ? Scan(combiner(), x, axis)
                                  : Reduce(combiner(), x, 1 << axis);
    if (g.Chance(0.15)) outputs.push_back(y);
    x = y.size() == x.size() && g.Chance(0.6) ? y : y - x;
  }
  outputs.push_back(g.Chance(0.4) ? Reduce(g.AnyCombiner(dtype), x, 1 << axis)
                                  : x);
  return outputs;
}

// Each of many points gives a few values from a few of its own.
Terms Points(Generator& g) {
  const DType dtype = g.Chance(0.6) ? f32 : g.NumberType();
  const int64_t count = g.Volume() / 4 + 1;
  const int64_t given = g.Between(2, 7);
  const int64_t made = g.Between(2, 15);
  const Term x = g.Data(dtype, {count, 1, given});
  const Term y = Sum(x * g.Data(dtype, {made, given}), 0b100);
  const Term top = Reduce(Combiner::kMax, y, 0b010);
  return g.Pick<Terms>(
      {{y}, {y - top}, {y - top, top}, {Scan(Combiner::kMax, y, 1)}});
}

// An optimiser's step over many tensors.
Terms Updates(Generator& g) {
  const DType dtype = g.FloatType();
  const Term rate = g.Number(0.01, dtype);
  Terms outputs;
  for (int64_t count = g.Size(2, 40); count > 0; --count) {
    const Shape shape = g.RandomShape(Rank(g, 0, 2), g.Size(1, g.budget() / 8));
    const auto tensor = [&] {
      return g.Input(dtype, shape, {.seed = g.Bits()},
                     {.donatable = g.Chance(0.5)});
    };
    const Term momentum = tensor() * rate + tensor();
    outputs.push_back(momentum);
    outputs.push_back(tensor() - momentum * rate);
  }
  return outputs;
}

Terms Product(Generator& g) {
  const DType dtype = g.FloatType();
  const Shape sizes = g.RandomShape(4, 4 * g.Volume());
  const int64_t batch = g.Chance(0.5) ? 1 : sizes[0];
  const auto matrices = [&](int64_t rows, int64_t columns) {
    if (g.Chance(0.4)) {
      return Permute(g.Data(dtype, {batch, columns, rows}), {0, 2, 1});
    }
    return Broadcast(g.Data(dtype, {g.Chance(0.3) ? 1 : batch, rows, columns}),
                     {batch, rows, columns});
  };
  const int64_t depth = g.Chance(0.05) ? 0 : sizes[2];
  const Term a = matrices(sizes[1], depth);
  return {Matmul(a, matrices(depth, sizes[3]))};
}

struct Family {
  std::string_view name;
  Terms (*outline)(Generator&);
};

// Repeats give a family more of the seeds.
constexpr Family kFamilies[] = {
    {"any", AnyGraph},
    {"elementwise", Elementwise},
    {"softmax", OverAnyAxes<Softmax>},
    {"movement", Movement},
    {"reductions", OverAnyAxes<Reductions>},
    {"any", AnyGraph},
    {"norm", OverAnyAxes<Norm>},
    {"transpose", Transpose},
    {"scan", Scans},
    {"stencil", Stencil},
    {"any", AnyGraph},
    {"long_lines", LongLines},
    {"norm_backward", NormBackward},
    {"pairs", Pairs},
    {"cross_entropy", CrossEntropy},
    {"any", AnyGraph},
    {"reductions", OverAnyAxes<Reductions>},
    {"rotary", Rotary},
    {"updates", Updates},
    {"lookup", Lookup},
    {"any", AnyGraph},
    {"product", Product},
    {"elementwise", Elementwise},
    {"deep", Deep},
    {"many_axes", ManyAxes},
    {"long_lines", LongLines},
    {"norm", OverAnyAxes<Norm>},
    {"assign", Assignments},
    {"scatter", Scatters},
    {"sort", Sorts},
    {"complex", ComplexGraph},
    {"odd_rows", OddRows},
    {"running", Running},
    {"points", Points},
    {"many_scans", ManyScans},
};

}  // namespace

std::string_view FamilyOf(uint64_t seed) {
  return kFamilies[seed % std::size(kFamilies)].name;
}

Case Generate(std::string_view family, uint64_t seed, int64_t budget) {
  std::set<std::string_view> names;
  for (const auto& [name, outline] : kFamilies) {
    names.insert(name);
    if (name != family) continue;
    Generator g(seed, budget);
    Terms outputs = outline(g);
    // A bad index need not be noticed once its result is sliced away.
    if (outline != Lookup && g.Chance(0.25)) {
      outputs = Grow(g, outputs, g.Between(1, 3), RandomStep);
    }
    return g.Finish(outputs);
  }
  throw ValueError(absl::StrCat("no family is called ", family, "; there are ",
                                absl::StrJoin(names, ", ")));
}

}  // namespace tarry::differential
