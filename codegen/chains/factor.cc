#include "codegen/chains/factor.h"

#include <algorithm>
#include <utility>

namespace tarry::codegen {
namespace {

using ir::Combiner;
using ir::Op;

bool IsSingleOrHalf(DType dtype) { return dtype == f32 || ir::IsHalf(dtype); }

// A term as `each` * `scale`, both of f32. Either may be absent, and then is 1.
struct Factored {
  std::optional<TermId> each = {};
  std::optional<TermId> scale = {};
  std::optional<int> shifted_by = {};
};

class Factorer {
 public:
  Factorer(Chain& chain, const Pass& pass) : chain_(chain), pass_(pass) {}

  std::optional<std::vector<Total>> Run() && {
    for (const int s : pass_.sinks) {
      const Sink& sink = chain_.sinks[s];
      Total total = {sink.kind, sink.combiner, sink.term, s};
      if (sink.kept != pass_.kept) return std::nullopt;
      if (IsLate(sink.term)) {
        const std::optional<Factored> parts = Factor(sink.term);
        if (sink.combiner != Combiner::kSum || !parts || !parts->each)
          return std::nullopt;
        // Without its scale, a value may not fit f16.
        if (sink.kind == Sink::kProduct && chain_[sink.term].dtype() == f16 &&
            chain_[*parts->each].kind != Term::kWeight) {
          return std::nullopt;
        }
        total = {sink.kind, sink.combiner,     *parts->each,
                 s,         parts->shifted_by, parts->scale};
      } else if (sink.kind == Sink::kReduce || sink.kind == Sink::kSelect) {
        total.term =
            chain_.Cast(sink.term, ir::ComputeType(chain_[sink.term].dtype()));
      }
      totals_.push_back(total);
    }
    return std::move(totals_);
  }

 private:
  bool IsLate(TermId id) const {
    return (chain_[id].sinks & pass_.bits()) != 0;
  }
  bool IsSameAlongLine(TermId id) const {
    return !chain_[id].varies[Opposite(pass_.kept)];
  }

  std::optional<TermId> Times(std::optional<TermId> a,
                              std::optional<TermId> b) {
    return a && b ? chain_.Apply(Op::kMultiply, {*a, *b}) : a ? a : b;
  }

  std::optional<Factored> Factor(TermId id) {
    const Term term = chain_[id];
    if (!IsSingleOrHalf(term.dtype())) return std::nullopt;
    if (!IsLate(id)) return Factored{.each = chain_.Cast(id, f32)};
    if (IsSameAlongLine(id)) return Factored{.scale = chain_.Cast(id, f32)};
    if (term.Is(Op::kCast)) return Factor(term.operands[0]);
    if (term.Is(Op::kExp)) return Exponential(term.operands[0]);
    if (!term.Is(Op::kNegative) && !term.Is(Op::kMultiply) &&
        !term.Is(Op::kDivide))
      return std::nullopt;
    const std::optional<Factored> a = Factor(term.operands[0]);
    const std::optional<Factored> b =
        term.Is(Op::kNegative) ? Factored{.scale = chain_.Constant(-1, f32)}
                               : Factor(term.operands[1]);
    if (!a || !b || (b->shifted_by && (a->shifted_by || term.Is(Op::kDivide))))
      return std::nullopt;
    const auto join = [&](std::optional<TermId> x, std::optional<TermId> y) {
      if (!y || !term.Is(Op::kDivide)) return Times(x, y);
      return std::optional(
          chain_.Apply(Op::kDivide, {x ? *x : chain_.Constant(1, f32), *y}));
    };
    return Factored{join(a->each, b->each), join(a->scale, b->scale),
                    a->shifted_by ? a->shifted_by : b->shifted_by};
  }

  // A term as x - c, where only c is late.
  std::optional<std::pair<TermId, TermId>> Difference(TermId id) {
    const Term term = chain_[id];
    if (!IsSingleOrHalf(term.dtype())) return std::nullopt;
    if (term.Is(Op::kCast)) return Difference(term.operands[0]);
    if (!term.Is(Op::kSubtract) && !term.Is(Op::kAdd)) return std::nullopt;
    const int own =
        term.Is(Op::kAdd) && IsSameAlongLine(term.operands[0]) ? 1 : 0;
    if (!IsSameAlongLine(term.operands[1 - own])) return std::nullopt;
    TermId c = chain_.Cast(term.operands[1 - own], f32);
    if (term.Is(Op::kAdd)) c = chain_.Apply(Op::kNegative, {c});
    if (!IsLate(term.operands[own]))
      return std::pair(chain_.Cast(term.operands[own], f32), c);
    auto inner = Difference(term.operands[own]);
    if (inner) inner->second = chain_.Apply(Op::kAdd, {inner->second, c});
    return inner;
  }

  std::optional<Factored> Exponential(TermId argument) {
    const auto difference = Difference(argument);
    if (!difference) return std::nullopt;
    const auto [x, c] = *difference;
    const int index = static_cast<int>(
        std::ranges::find_if(totals_,
                             [x = x](const Total& total) {
                               return total.kind == Sink::kReduce &&
                                      total.combiner == Combiner::kMax &&
                                      total.term == x;
                             }) -
        totals_.begin());
    if (index == std::ssize(totals_))
      totals_.push_back({Sink::kReduce, Combiner::kMax, x});
    const Term greatest = {.kind = Term::kTotal, .index = index};
    return Factored{
        chain_.Add({.kind = Term::kWeight, .operands = {x}, .index = index}),
        chain_.Apply(Op::kExp,
                     {chain_.Apply(Op::kSubtract, {chain_.Add(greatest), c})}),
        index};
  }

  Chain& chain_;
  const Pass& pass_;
  std::vector<Total> totals_;
};

}  // namespace

std::optional<std::vector<Total>> FactorPass(Chain& chain, const Pass& pass) {
  return Factorer(chain, pass).Run();
}

}  // namespace tarry::codegen
