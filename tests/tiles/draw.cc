#include "tests/tiles/draw.h"

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "tests/differential/builder.h"

namespace tarry::differential {
namespace {

using enum ir::Op;
using enum ir::Combiner;

Term Swap(const Term& x) {
  Shape order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.end()[-1], order.end()[-2]);
  return Permute(x, order);
}

// `axis` counts from the end.
Term Along(Combiner combiner, const Term& x, int axis) {
  return Reduce(combiner, x, int64_t{1} << (x.rank() + axis));
}

class Drawing {
 public:
  explicit Drawing(uint64_t seed)
      : random_(seed),
        half_(random_.Pick({f16, bf16})),
        batch_(random_.Pick<Shape>({{}, {}, {2}, {3}, {2, 2}})),
        rows_(random_.Pick({2, 7, 63, 64, 65, 128, 129, 193, 256})),
        columns_(random_.Pick({9, 17, 64, 72, 127, 128, 129, 256, 264, 391})) {}

  DrawnChain Epilogue() && {
    DrawExactness(0.5);
    const int64_t depth = random_.Pick({8, 24, 64, 65, 136, 320});
    const Term a = Factor(half_, rows_, depth);
    Term x = Cast(Times(a, Factor(half_, columns_, depth, true)), f32);
    std::vector<Term> outputs;
    if (random_.Chance(0.4)) {
      const Term left = random_.Chance(0.7) ? a : Factor(half_, rows_, 40);
      const Term gate = Cast(
          Times(left, Factor(half_, columns_, left.shape.back(), true)), f32);
      x = exact_ ? x - gate
                 : x * gate /
                       (Number(1) + Apply(kExp, {Apply(kNegative, {gate})}));
    }
    if (random_.Chance(0.6))
      x = x + Cast(Input(random_.Pick({half_, f32}), {columns_}), f32);
    if (random_.Chance(0.4)) x = x * Input(f32, Of(rows_, 1));
    if (random_.Chance(0.4))
      outputs.push_back(Cast(x, random_.Pick({half_, e4m3, e5m2})));
    if (random_.Chance(0.5))
      x = x + Cast(Factor(random_.Pick({half_, f32}), rows_, columns_), f32);
    x = exact_ ? Apply(kAbs, {x})
               : x * (Number(1) + Apply(kErf, {x * Number(0.1)}));
    outputs.push_back(Cast(x, exact_
                                  ? random_.Pick({half_, f32, i8, i64, bool_})
                                  : random_.Pick({half_, f32})));
    return Finish(outputs);
  }

  DrawnChain OtherTypes() && {
    DrawExactness(1);
    const int64_t depth = random_.Pick({16, 32, 100, 128, 129, 400});
    const int kind = static_cast<int>(random_.Below(3));
    const DType wide = kind == 0 ? i32 : kind == 1 ? half_ : f32;
    const auto factor = [&](int64_t side) {
      const DType dtype = kind == 0   ? random_.Pick({i8, i8, u8})
                          : kind == 1 ? random_.Pick({e4m3, e5m2})
                                      : f32;
      return Cast(Factor(dtype, side, depth), wide);
    };
    const Term a = factor(rows_);
    const Term b = factor(columns_);
    b_.math = kind == 2 ? Math::fast : Math::standard;
    const Term x = Times(a, b);
    b_.math = Math::standard;
    if (random_.Chance(0.4))
      return Finish(
          {Along(random_.Pick({kMax, kArgMin}), x, random_.Pick({-1, -2}))});
    return Finish({Cast(x, f32) * Input(f32, {columns_})});
  }

  DrawnChain Reductions() && {
    DrawExactness(0.6);
    const int64_t depth = random_.Pick({16, 20, 64, 128, 200, 264});
    const Term a = Factor(half_, rows_, depth);
    Term x = Cast(Times(a, Factor(half_, columns_, depth, true)), f32);
    if (random_.Chance(0.7))
      x = x * Number(exact_ ? 2 : 0.25) - Input(f32, {columns_});
    if (random_.Chance(0.4)) x = x + Input(f32, Of(rows_, 1));
    std::vector<Term> outputs;
    for (int count = random_.Pick({1, 1, 2}); count > 0; --count) {
      const int axis = random_.Pick({-1, -1, -2});
      const double choice = random_.Unit();
      if (!exact_) {
        const Term top = Along(kMax, x, axis);
        outputs.push_back(
            top + Apply(kLog, {Along(kSum, Apply(kExp, {x - top}), axis)}));
        if (axis == -1 && choice < 0.5) outputs.push_back(Picked(x));
      } else if (choice < 0.4) {
        outputs.push_back(
            Along(random_.Pick({kSum, kMax, kMin, kArgMax, kArgMin}), x, axis));
      } else if (choice < 0.55) {
        outputs.push_back(Reduce(random_.Pick({kSum, kMax}),
                                 Masked(x, Number(0)), (1 << x.rank()) - 1));
      } else if (choice < 0.7) {
        const Term wins = Cast(Apply(kEqual, {x, Along(kMin, x, axis)}), i32);
        outputs.push_back(Along(kSum, wins, -3 - axis));
      } else {
        Select(x, x.rank() + axis, outputs);
      }
    }
    return Finish(outputs);
  }

  DrawnChain Attention(bool with_gradient) && {
    const int64_t depth =
        random_.Pick({16, 32, 64, 80, 128, with_gradient ? 40 : 256});
    const int64_t width =
        random_.Chance(0.7) ? depth : random_.Pick({16, 20, 64, 128});
    const Term q = Factor(half_, rows_, depth);
    const bool shared = random_.Chance(0.4);
    const Term k = Factor(half_, columns_, depth, shared);
    const Term v = Factor(half_, columns_, width, shared);
    const Term scale = Number(1 / std::sqrt(static_cast<double>(depth)));
    Term x = Cast(Times(q, k), f32) * scale;
    if (!with_gradient && random_.Chance(0.3))
      x = Number(5) * Apply(kTanh, {x});
    if (random_.Chance(0.25))
      x = x + Cast(Input(half_, {rows_, columns_}), f32);
    if (random_.Chance(0.2)) {
      const Term behind =
          Apply(kAbs, {b_.Iota({rows_, 1}) - b_.Iota({columns_})});
      x = x + Gather(Input(f32, {rows_ + columns_}), {behind});
    }
    if (!with_gradient && random_.Chance(0.2))
      return Finish({Matmul(
          Cast(Masked(Apply(kMaximum, {x, Number(0)}), Number(0)), half_), v)});
    // With a gradient, every row keeps an element.
    if (random_.Chance(0.8))
      x = Masked(x, Number(random_.Chance(0.5) ? -INFINITY : -1e30),
                 with_gradient);
    const Term e = Apply(kExp, {x - Along(kMax, x, -1)});
    const Term total = Along(kSum, e, -1);
    const Term p = e / total;
    const Term out = Matmul(Cast(p, half_), v);
    if (!with_gradient)
      return Finish(random_.Chance(0.3) ? std::vector{out, total}
                                        : std::vector{out});
    const Term g = random_.Chance(0.5) ? out : Factor(half_, rows_, width);
    const Term of_p = Cast(Times(g, v), f32);
    const Term of_x =
        Cast(p * (of_p - Along(kSum, of_p * p, -1)) * scale, half_);
    return Finish({Matmul(of_x, k), Matmul(Swap(of_x), q),
                   Matmul(Swap(Cast(p, half_)), g)});
  }

  DrawnChain Packed() && {
    exact_ = random_.Chance(0.7);
    const int64_t group = random_.Pick({16, 32, 64, 128});
    const int64_t groups = random_.Pick({1, 3, 4, 8});
    const int64_t features = std::max<int64_t>(rows_, 65);
    const Shape shape = {features, groups, group};
    const auto byte = [&](int n, DType dtype) {
      return b_.Scalar(ir::Literal::FromInt(n, dtype), dtype);
    };
    Term codes = Input(random_.Pick({i8, u8, e4m3}), shape);
    const int64_t kind = random_.Below(5);
    if (kind < 2) {
      const DType dtype = kind == 0 ? u8 : i8;
      const Term packed =
          Input(dtype, {features, groups, group / 2, 1}, Filling::kAnyBits);
      const Term low =
          kind == 0
              ? Apply(kAnd, {packed, byte(15, u8)})
              : Apply(kShiftRight,
                      {Apply(kShiftLeft, {packed, byte(4, i8)}), byte(4, i8)});
      codes =
          Reshape(Concat({low, Apply(kShiftRight, {packed, byte(4, dtype)})},
                         random_.Pick({3, 3, 2})),
                  shape);
      if (random_.Chance(0.3)) codes = codes - byte(3, dtype);
    } else if (kind == 2) {
      const Term words = Permute(
          Input(i32, {groups, group / 8, 1, features}, Filling::kAnyBits),
          {3, 0, 1, 2});
      codes = Reshape(
          Apply(kAnd, {Apply(kShiftRight,
                             {words, Cast(b_.Iota({8}), i32) * byte(4, i32)}),
                       byte(15, i32)}),
          shape);
    }
    Term w = Cast(codes, half_);
    if (kind == 3)
      w = Gather(Input(half_, {16}),
                 {b_.Add({kCast, i64, Math::standard, shape},
                         {Apply(kAnd, {Input(u8, shape), byte(15, u8)})})});
    if (random_.Chance(0.6)) w = w - Cast(Number(8), half_);
    w = Reshape(w * Input(half_, {features, groups, 1}),
                {features, groups * group});
    const Term x =
        Input(half_, {random_.Pick({1, 2, 16, 17, 64}), groups * group});
    return Finish({random_.Chance(0.7) ? Times(x, w) : Times(w, x)});
  }

 private:
  DrawnChain Finish(const std::vector<Term>& outputs) const {
    return {WithKnownScalars(b_.Finish(outputs)), exact_};
  }

  // bf16 does not hold the sums, and a product that is widened need not be
  // rounded.
  void DrawExactness(double chance) {
    exact_ = random_.Chance(chance);
    if (exact_) half_ = f16;
  }

  Shape Of(int64_t rows, int64_t columns) const {
    Shape shape = batch_;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  }

  Term Number(double value) {
    return b_.Scalar(ir::Literal::FromDouble(value, f32), f32);
  }

  Term Input(DType dtype, const Shape& shape,
             Filling::Kind kind = Filling::kOrdinary) {
    if (kind == Filling::kOrdinary && (exact_ || ir::IsInteger(dtype)))
      kind = Filling::kWhole;
    return b_.Input(dtype, shape, {.kind = kind, .seed = random_.Bits()},
                    {.alignment = random_.Chance(0.1) ? itemsize(dtype) : 16,
                     .donatable = random_.Chance(0.3)});
  }

  // [batch..., side, other], in any layout. If `shared`, it may be the same
  // along the last batch axis.
  Term Factor(DType dtype, int64_t side, int64_t other, bool shared = false) {
    const bool turned = random_.Chance(0.3);
    Shape shape = turned ? Of(other, side) : Of(side, other);
    if (shared && !batch_.empty() && random_.Chance(0.7)) shape.end()[-3] = 1;
    const int last = static_cast<int>(shape.size()) - 1;
    const int64_t length = shape[last];
    const int64_t before = random_.Pick({0, 0, 0, 16, 3});
    if (random_.Chance(0.7)) shape[last] = ir::RoundUp(length, 16);
    shape[last] += before;
    Term x = Input(dtype, shape);
    x = Slice(x, last, before, length);
    return Broadcast(turned ? Swap(x) : x, Of(side, other));
  }

  static Term Times(const Term& a, const Term& b) { return Matmul(a, Swap(b)); }

  Term Masked(const Term& x, const Term& fill, bool keeps_first = false) {
    const auto integer = [&](int64_t n) {
      return b_.Scalar(ir::Literal::FromInt(n, i64), i64);
    };
    const Term row = b_.Iota({rows_, 1});
    const Term column = b_.Iota({columns_});
    const auto drawn = [&](const Shape& shape, int64_t extent) {
      return Apply(kAbs, {b_.Input(i64, shape,
                                   {Filling::kIndex, extent, random_.Bits()})});
    };
    Term seen = Apply(kLessEqual,
                      {column, row + integer(random_.Pick({0, 0, -70, 100}))});
    const int64_t kind = random_.Below(6);
    if (kind == 0)
      seen =
          Apply(kAnd, {seen, Apply(kLess, {row - column,
                                           integer(random_.Pick({20, 130}))})});
    if (kind == 1) seen = Apply(kLess, {column, drawn(Of(1, 1), columns_)});
    if (kind == 2)
      seen = Apply(kLess, {Apply(kAbs, {row - column}), drawn({rows_, 1}, 50)});
    if (kind == 3)
      seen = Apply(kEqual, {Apply(kFloorDivide, {row, integer(70)}),
                            Apply(kFloorDivide, {column, integer(90)})});
    if (kind == 4) seen = Apply(kAnd, {seen, Input(bool_, {rows_, columns_})});
    if (keeps_first)
      seen = Apply(kOr, {seen, Apply(kLess, {column, integer(1)})});
    const double form = random_.Unit();
    if (form < 0.2) return Apply(kWhere, {Apply(kNot, {seen}), fill, x});
    return form < 0.4 ? x + Apply(kWhere, {seen, Number(0), fill})
                      : Apply(kWhere, {seen, x, fill});
  }

  Term Picked(const Term& x) {
    std::vector<Term> indices;
    for (int axis = 0; axis + 1 < x.rank(); ++axis) {
      Shape line(x.rank(), 1);
      line[axis] = x.shape[axis];
      indices.push_back(b_.Iota(line));
    }
    indices.push_back(b_.Input(i64, Of(rows_, 1),
                               {Filling::kIndex, columns_, random_.Bits()}));
    return Gather(x, indices);
  }

  void Select(const Term& x, int axis, std::vector<Term>& outputs) {
    Shape shape = x.shape;
    shape[axis] = std::min<int64_t>(random_.Pick({1, 5, 33}), shape[axis] - 1);
    const Term sort = b_.Add(
        {kSort, f32, Math::standard, {}, {axis, random_.Below(2), shape[axis]}},
        {x});
    if (random_.Chance(0.8))
      outputs.push_back(
          b_.Add({kResult, f32, Math::standard, shape, {0}}, {sort}));
    outputs.push_back(
        b_.Add({kResult, i64, Math::standard, shape, {1}}, {sort}));
  }

  Random random_;
  Builder b_;
  DType half_;
  const Shape batch_;
  const int64_t rows_;
  const int64_t columns_;
  bool exact_ = false;
};

}  // namespace

DrawnChain DrawChain(uint64_t seed) {
  switch (seed % 6) {
    case 0:
      return Drawing(seed).Epilogue();
    case 1:
      return Drawing(seed).OtherTypes();
    case 2:
      return Drawing(seed).Reductions();
    case 3:
      return Drawing(seed).Packed();
    default:
      return Drawing(seed).Attention(seed % 6 == 5);
  }
}

}  // namespace tarry::differential
