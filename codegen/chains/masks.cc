#include "codegen/chains/masks.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "codegen/chains/extremes.h"
#include "codegen/library/operands.h"

namespace tarry::codegen {
namespace {

using ir::Combiner;
using ir::Expression;
using ir::Op;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A mask that has no bounds is read whole, if it is this much smaller than the
// chain.
constexpr int64_t kLeastSharing = 4;
// The exponential of this is zero in f32.
constexpr double kUnderflow = -110;
// With a shorter side, bounding a product costs more than it may save.
constexpr int64_t kLeastBoundedSide = 1024;

// A bool for each tile. If absent, it is false.
using Known = std::optional<Expression>;

Known Both(const Known& a, const Known& b) {
  return a && b ? Known(*a & *b) : std::nullopt;
}
Known Either(const Known& a, const Known& b) {
  return a && b ? Known(*a | *b) : a ? a : b;
}

struct Truth {
  Known all;
  Known none;
};

class Analysis {
 public:
  Analysis(const Chain& chain, Side kept, std::array<int64_t, 2> tile,
           const Target& target)
      : chain_(chain),
        along_(Opposite(kept)),
        tile_(tile),
        bounds_products_(target.always_tiles ||
                         std::min(chain.size(kRows), chain.size(kColumns)) >=
                             kLeastBoundedSide) {}

  std::optional<Masks> Run(absl::Span<const Total> totals) && {
    Known dead;
    for (const Total& total : totals) {
      const bool sums =
          total.combiner == Combiner::kSum && total.kind != Sink::kStore;
      const bool extreme = total.kind == Sink::kReduce &&
                           (total.combiner == Combiner::kMax ||
                            total.combiner == Combiner::kMin) &&
                           ir::IsFloat(chain_[total.term].dtype());
      if (!sums && !extreme) return std::nullopt;
      const Known own = sums ? Equals(total.term, 0)
                        : total.combiner == Combiner::kMax
                            ? IsOutweighed(total.term)
                            : Equals(total.term, kInfinity);
      dead = dead ? Both(dead, own) : own;
      if (!dead) return std::nullopt;
    }
    if (!dead) return std::nullopt;
    const Expression byte = dead->Cast(u8);
    Expression state = byte.Integer(2);
    for (const auto& [id, value] : assumed_) {
      const Truth truth = TruthOf(id);
      const Known holds = value ? truth.all : truth.none;
      state = holds ? Where(*holds, state, byte.Integer(1)) : byte.Integer(1);
    }
    return Masks{Where(*dead, byte.Integer(0), state), std::move(assumed_)};
  }

 private:
  bool IsGiven(TermId id) const {
    return !chain_[id].of_products && chain_[id].sinks == 0;
  }

  Expression OverTiles(Expression x, Combiner combiner) const {
    ir::Shape padded = x.shape();
    ir::Shape split(padded.begin(), padded.end() - 2);
    ir::Shape grid = split;
    for (const Side side : {kRows, kColumns}) {
      int64_t& size = padded.end()[AxisOf(side)];
      const int64_t each = std::min(size, tile_[side]);
      size = ir::RoundUp(size, each);
      split.insert(split.end(), {size / each, each});
      grid.push_back(size / each);
    }
    x = x.Pad(padded, ir::Identity(combiner, x.dtype())).Reshape(split);
    split.end()[-1] = split.end()[-3] = 1;
    return x.ReduceTo(combiner, split).Reshape(grid);
  }

  bool IsShared(const Expression& x) const {
    return ir::ElementCount(x.shape()) * kLeastSharing <=
           ir::ElementCount(chain_.shape);
  }

  std::optional<Expression> Elements(TermId id) const {
    if (!IsGiven(id)) return std::nullopt;
    const Expression x = chain_.Evaluate(id);
    return IsShared(x) || !chain_[id].is_wide() ? std::optional(x)
                                                : std::nullopt;
  }

  std::optional<Bounds> FilledElements(TermId id) const {
    if (!bounds_products_ || !MayHaveLargeFill(chain_, id)) return std::nullopt;
    const std::optional<Bounds> bounds = ExtremesOf(chain_, id);
    return bounds && IsShared(bounds->most) ? bounds : std::nullopt;
  }

  // Whether a tile adds nothing to its lines' maxima, nor to the exponentials
  // that are shifted by those.
  Known IsOutweighed(TermId id) {
    const Known infinite = Equals(id, -kInfinity);
    const std::optional<Bounds> x = FilledElements(id);
    if (!x) return infinite;
    const Expression floor = OverTiles(
        x->least.Reduce(Combiner::kMax, AxisOf(along_)), Combiner::kMin);
    return Either(infinite, OverTiles(x->most, Combiner::kMax) - floor <
                                floor.Float(kUnderflow));
  }

  // A bound on each tile of a filled term, less shifts such as its maximum from
  // an earlier pass, which are not shared.
  std::optional<Expression> MostOfShifted(TermId id) const {
    const Term& term = chain_[id];
    if (!ir::IsFloat(term.dtype())) return std::nullopt;
    const bool shifts = term.Is(Op::kSubtract) &&
                        !chain_[term.operands[1]].of_products &&
                        !chain_[term.operands[1]].is_wide();
    if (const std::optional<Expression> most =
            shifts || term.Is(Op::kCast) ? MostOfShifted(term.operands[0])
                                         : std::nullopt) {
      return shifts ? *most - OverTiles(chain_.Evaluate(term.operands[1]),
                                        Combiner::kMin)
                    : most->Cast(term.dtype());
    }
    const std::optional<Bounds> x = FilledElements(id);
    if (!x) return std::nullopt;
    return OverTiles(x->most, Combiner::kMax).Cast(term.dtype());
  }

  Known Underflows(TermId id) {
    const Known infinite = Equals(id, -kInfinity);
    const std::optional<Expression> most = MostOfShifted(id);
    if (!most || most->dtype() == f64) return infinite;
    return Either(infinite, *most < most->Float(kUnderflow));
  }

  // For a line of positions, which needs no reduction.
  std::optional<Bounds> BoundsOfPositions(const Expression& x) const {
    const std::optional<StridedArray> line = FoldViews(x.graph(), x.id());
    const Side side = x.shape(-1) > 1 ? kColumns : kRows;
    if (!line || x.graph()[line->buffer].op != Op::kIota ||
        line->strides.end()[AxisOf(side)] != 1 ||
        ir::ElementCount(line->shape) != x.shape(AxisOf(side))) {
      return std::nullopt;
    }
    ir::Shape grid = line->shape;
    grid.end()[AxisOf(side)] = ir::CeilDiv(chain_.size(side), tile_[side]);
    const Expression tiles = x.Iota(grid).Cast(f64);
    const auto number = [&](int64_t n) {
      return tiles.Float(static_cast<double>(n));
    };
    const Expression first = tiles * number(tile_[side]) + number(line->offset);
    return Bounds{first, first + number(tile_[side] - 1)};
  }

  // In f64. Both are NaN if an integer may have wrapped.
  std::optional<Bounds> BoundsOf(TermId id) {
    const auto [it, added] = bounds_.try_emplace(id);
    if (!added || !ir::IsInteger(chain_[id].dtype())) return it->second;
    const std::optional<Bounds> exact = UncheckedBounds(id);
    if (!exact) return std::nullopt;
    const DType dtype = chain_[id].dtype();
    const Expression& x = exact->least;
    const Expression fits =
        (x.Float(
             std::max(static_cast<double>(ir::Literal::Lowest(dtype).as_int()),
                      -0x1p52)) <= x) &
        (exact->most <=
         x.Float(std::min(static_cast<double>(ir::Literal::Highest(dtype).bits),
                          0x1p52)));
    const Expression unknown =
        x.Float(std::numeric_limits<double>::quiet_NaN());
    return it->second = Bounds{Where(fits, x, unknown),
                               Where(fits, exact->most, unknown)};
  }

  std::optional<Bounds> UncheckedBounds(TermId id) {
    const Term& term = chain_[id];
    if (!term.is_wide()) {
      const Expression x = chain_.Evaluate(id);
      if (auto positions =
              term.is_uniform() ? std::nullopt : BoundsOfPositions(x))
        return positions;
      return Bounds{OverTiles(x, Combiner::kMin).Cast(f64),
                    OverTiles(x, Combiner::kMax).Cast(f64)};
    }
    if (term.kind != Term::kApply) return std::nullopt;
    const std::optional<Bounds> a = BoundsOf(term.operands[0]);
    const std::optional<Bounds> b = BoundsOf(term.operands.back());
    if (!a || !b) return std::nullopt;
    const auto minus = [](const Expression& x) {
      return Apply(Op::kNegative, {x});
    };
    const Op op = term.operation.op;
    switch (op) {
      case Op::kCast:
        return a;
      case Op::kAdd:
      case Op::kMaximum:
      case Op::kMinimum:
        return Bounds{Apply(op, {a->least, b->least}),
                      Apply(op, {a->most, b->most})};
      case Op::kSubtract:
        return Bounds{a->least - b->most, a->most - b->least};
      case Op::kNegative:
        return Bounds{minus(a->most), minus(a->least)};
      case Op::kAbs:
        return Bounds{Apply(Op::kMaximum,
                            {Apply(Op::kMaximum, {a->least, minus(a->most)}),
                             a->least.Float(0)}),
                      Apply(Op::kMaximum, {a->most, minus(a->least)})};
      default:
        return std::nullopt;
    }
  }

  std::optional<Truth> Compare(const Term& term) {
    const std::optional<Bounds> a = BoundsOf(term.operands[0]);
    const std::optional<Bounds> b = BoundsOf(term.operands[1]);
    if (!a || !b) return std::nullopt;
    if (term.Is(Op::kLess))
      return Truth{a->most < b->least, b->most <= a->least};
    if (term.Is(Op::kLessEqual))
      return Truth{a->most <= b->least, b->most < a->least};
    const Expression same = (a->most <= b->least) & (b->most <= a->least);
    const Expression apart = (a->most < b->least) | (b->most < a->least);
    return term.Is(Op::kEqual) ? Truth{same, apart} : Truth{apart, same};
  }

  Truth TruthOf(TermId id) {
    if (const auto known = truths_.find(id); known != truths_.end())
      return known->second;
    const Truth truth = NewTruth(id);
    return truths_[id] = truth;
  }

  Truth NewTruth(TermId id) {
    const Term& term = chain_[id];
    if (term.Is(Op::kNot) || term.Is(Op::kAnd) || term.Is(Op::kOr)) {
      const Truth a = TruthOf(term.operands[0]);
      const Truth b = TruthOf(term.operands.back());
      if (term.Is(Op::kNot)) return {a.none, a.all};
      return term.Is(Op::kAnd)
                 ? Truth{Both(a.all, b.all), Either(a.none, b.none)}
                 : Truth{Either(a.all, b.all), Both(a.none, b.none)};
    }
    if (term.kind == Term::kApply &&
        ir::Info(term.operation.op).gives == ir::Gives::kBool && IsGiven(id)) {
      if (const std::optional<Truth> truth = Compare(term)) return *truth;
    }
    const std::optional<Expression> x = Elements(id);
    if (!x) return {};
    return {OverTiles(*x, Combiner::kMin),
            Apply(Op::kNot, {OverTiles(*x, Combiner::kMax)})};
  }

  // Whether a branch of a `where` is `value` all over each tile.
  Known BranchEquals(TermId id, double value) {
    if (!chain_[id].is_uniform() || !IsGiven(id)) return Equals(id, value);
    const Expression x = chain_.Evaluate(id).Cast(f64);
    return x == x.Float(value);
  }

  Known Equals(TermId id, double value) {
    const auto key = std::pair(id, value);
    if (const auto known = equals_.find(key); known != equals_.end())
      return known->second;
    const Known found =
        chain_[id].is_uniform() ? std::nullopt : NewEquals(id, value);
    return equals_[key] = found;
  }

  Known Chosen(const Term& where, double value) {
    const TermId condition = where.operands[0];
    const Known yes = BranchEquals(where.operands[1], value);
    const Known no = BranchEquals(where.operands[2], value);
    if (!yes && !no) return std::nullopt;
    const Truth truth = TruthOf(condition);
    if (truth.all && truth.none)
      assumed_.emplace(condition, chain_[where.operands[1]].of_products ||
                                      !chain_[where.operands[2]].of_products);
    const bool both_uniform = chain_[where.operands[1]].is_uniform() &&
                              chain_[where.operands[2]].is_uniform();
    return Either(Either(Both(truth.all, yes), Both(truth.none, no)),
                  both_uniform ? std::nullopt : Both(yes, no));
  }

  // `value` is zero or an infinity.
  Known NewEquals(TermId id, double value) {
    const Term& term = chain_[id];
    const auto operand = [&](int i, double own) {
      return Equals(term.operands[i], own);
    };
    if (term.kind == Term::kWeight)
      return value == 0 ? IsOutweighed(term.operands[0]) : std::nullopt;
    if (term.Is(Op::kExp))
      return value == 0 ? Underflows(term.operands[0]) : std::nullopt;
    if (term.Is(Op::kWhere)) return Chosen(term, value);
    if (term.Is(Op::kNegative)) return operand(0, -value);
    if (term.dtype() == bool_)
      return value == 0 ? TruthOf(id).none : std::nullopt;
    if (term.Is(Op::kCast) &&
        (value == 0 || (ir::IsFloat(term.dtype()) && !ir::IsFp8(term.dtype()))))
      return operand(0, value);
    const bool scales = term.Is(Op::kMultiply) || term.Is(Op::kDivide);
    const bool adds = term.Is(Op::kAdd) || term.Is(Op::kSubtract);
    if (value == 0) {
      if (adds) return Both(operand(0, 0), operand(1, 0));
      return scales
                 ? Either(operand(0, 0),
                          term.Is(Op::kMultiply) ? operand(1, 0) : std::nullopt)
                 : std::nullopt;
    }
    if (adds)
      return Either(operand(0, value),
                    term.Is(Op::kAdd) ? operand(1, value) : std::nullopt);
    for (int i = term.Is(Op::kMultiply) ? 0 : 1; scales && i < 2; ++i) {
      if (!chain_[term.operands[i]].is_uniform() || !IsGiven(term.operands[i]))
        continue;
      const Expression by = chain_.Evaluate(term.operands[i]);
      return Both(operand(1 - i, value),
                  (by.Float(0) < by) & (by < by.Float(kInfinity)));
    }
    // An array that is added to mask.
    const std::optional<Expression> x = term.kind == Term::kLeaf && value < 0 &&
                                                term.varies[along_] &&
                                                ir::IsFloat(term.dtype())
                                            ? Elements(id)
                                            : std::nullopt;
    if (!x || term.dtype() == e4m3) return std::nullopt;
    return OverTiles(*x == x->Float(value), Combiner::kMin);
  }

  const Chain& chain_;
  const Side along_;
  const std::array<int64_t, 2> tile_;
  const bool bounds_products_;
  std::map<TermId, bool> assumed_;
  std::map<TermId, std::optional<Bounds>> bounds_;
  std::map<TermId, Truth> truths_;
  std::map<std::pair<TermId, double>, Known> equals_;
};

}  // namespace

std::optional<Masks> FindMasks(const Chain& chain,
                               absl::Span<const Total> totals, Side kept,
                               std::array<int64_t, 2> tile,
                               const Target& target) {
  return Analysis(chain, kept, tile, target).Run(totals);
}

}  // namespace tarry::codegen
