#include "codegen/chains/term_values.h"

#include <algorithm>

namespace tarry::codegen {
namespace {

// Whether the least change in a product's value can change this by a step.
// Against a plain number, as in a ReLU, either side of the step will do.
bool Decides(const Chain& chain, const Term& term) {
  if (term.kind != Term::kApply || !term.of_products) return false;
  const Op op = term.operation.op;
  if (ir::Info(op).gives == ir::Gives::kBool) {
    return std::ranges::none_of(term.operands, [&](TermId id) {
      return chain[id].is_uniform() && chain[id].kind == Term::kLeaf;
    });
  }
  if (op == Op::kCast)
    return !ir::IsFloat(term.dtype()) &&
           ir::IsFloat(chain[term.operands[0]].dtype());
  return op == Op::kFloor || op == Op::kCeil || op == Op::kTrunc ||
         op == Op::kRound || op == Op::kBitcast || op == Op::kFloorDivide ||
         op == Op::kRemainder || op == Op::kSource;
}

}  // namespace

TermValues::TermValues(const Chain& chain, const Pass& pass,
                       absl::Span<const Total> totals, Draft& draft,
                       Kernel& body, ElementLowering element)
    : chain_(chain),
      pass_(pass),
      totals_(totals),
      draft_(draft),
      body_(body),
      element_(element),
      uses_(chain.terms.size()),
      widenings_(chain.terms.size()) {
  std::vector<TermId> roots;
  for (const Sink& sink : chain.sinks) {
    roots.push_back(sink.term);
    ++uses_[sink.term];
  }
  for (const TermId id : chain.Needed(roots)) {
    const Term& term = chain[id];
    relaxed_ &= !Decides(chain, term) && term.operation.math != Math::strict;
    for (const TermId operand : term.operands) ++uses_[operand];
    if (term.Is(Op::kCast) && term.dtype() == f32)
      ++widenings_[term.operands[0]];
  }
}

ValueId TermValues::Carried(int64_t number, DType dtype, bool of_element) {
  ir::IndexPool& pool = body_.indices;
  const Index column = of_element ? pool.Var(draft_.kernel.column) : Index{};
  return body_.Add({.kind = Value::kCarried,
                    .dtype = dtype,
                    .index = pool.Add(pool.Var(draft_.kernel.row), column),
                    .number = number});
}

ValueId TermValues::TotalOf(int total) {
  return Carried(2 * int64_t{total}, chain_[totals_[total].term].dtype(),
                 false);
}

ValueId TermValues::ShiftOf(int total) {
  return Carried(2 * int64_t{total} + 1, f32, false);
}

ValueId TermValues::SumsOf(TermId product) {
  return products_[product] =
             Carried(product, ir::ComputeType(chain_[product].dtype()), true);
}

ValueId TermValues::Of(TermId id, const std::map<TermId, bool>& assumed) {
  const auto key = std::pair(id, assumed.empty());
  if (const auto known = values_.find(key); known != values_.end())
    return known->second;
  const auto fixed = assumed.find(id);
  const ValueId value = fixed != assumed.end()
                            ? body_.Constant({fixed->second ? 1U : 0U}, bool_)
                            : Lower(id, assumed);
  return values_[key] = value;
}

ValueId TermValues::Lower(TermId id, const std::map<TermId, bool>& assumed) {
  const Term& term = chain_[id];
  if (term.kind == Term::kApply) return Applied(term, assumed);
  if (term.kind == Term::kProduct) return body_.Cast(SumsOf(id), term.dtype());
  if (term.kind == Term::kTotal) return TotalOf(term.index);
  if (term.kind == Term::kWeight) {
    const ValueId below =
        body_.Apply(Op::kSubtract, f32,
                    {Of(term.operands[0], assumed), ShiftOf(term.index)});
    return body_.Apply(Op::kExp, f32, {below}, Math::fast);
  }
  if ((term.sinks & pass_.bits()) != 0) {
    const auto* total =
        std::ranges::find(totals_, std::optional(term.index), &Total::sink);
    const ValueId value = TotalOf(static_cast<int>(total - totals_.begin()));
    return body_.Cast(total->scale ? body_.Apply(Op::kMultiply, f32,
                                                 {value, Of(*total->scale)})
                                   : value,
                      term.dtype());
  }
  ir::IndexPool& pool = body_.indices;
  std::array<Index, 2> coordinates;
  coordinates[pass_.kept] = pool.Var(draft_.kernel.row);
  coordinates[Opposite(pass_.kept)] = pool.Var(draft_.kernel.column);
  return element_(term.arrays[0].id(),
                  draft_.Position(pool, term.arrays[0].shape(),
                                  coordinates[kRows], coordinates[kColumns]));
}

ValueId TermValues::Applied(const Term& term,
                            const std::map<TermId, bool>& assumed) {
  const Op op = term.operation.op;
  const TermId first = term.operands[0];
  const bool relaxes =
      relaxed_ && term.is_wide() && ir::ComputeType(term.dtype()) == f32;
  if (relaxes && op == Op::kCast && chain_[first].kind == Term::kProduct &&
      ir::IsHalf(chain_[first].dtype()) && uses_[first] == widenings_[first]) {
    return SumsOf(first);
  }
  ValueIds operands;
  for (const TermId operand : term.operands)
    operands.push_back(Of(operand, assumed));
  if (op == Op::kSource) {
    return body_.Add({.kind = Value::kApply,
                      .dtype = term.dtype(),
                      .op = op,
                      .operands = operands,
                      .number = term.operation.attrs[0]});
  }
  if (!relaxes) return body_.Apply(op, term.dtype(), operands);
  if (op == Op::kDivide && term.dtype() == f32 &&
      !chain_[term.operands[1]].is_wide()) {
    const ValueId one = body_.Constant(ir::Literal::FromDouble(1, f32), f32);
    return body_.Apply(Op::kMultiply, f32,
                       {operands[0], body_.Apply(op, f32, {one, operands[1]})});
  }
  for (int i = 0;
       i < 2 && (op == Op::kAdd || op == Op::kSubtract) && term.dtype() == f32;
       ++i) {
    const Term& product = chain_[term.operands[i]];
    if (!product.Is(Op::kMultiply) || !product.is_wide() ||
        uses_[term.operands[i]] != 1)
      continue;
    ValueIds parts = {Of(product.operands[0], assumed),
                      Of(product.operands[1], assumed), operands[1 - i]};
    ValueId& negated = parts[i == 0 ? 2 : 0];
    if (op == Op::kSubtract)
      negated = body_.Apply(Op::kNegative, f32, {negated});
    return body_.Apply(Op::kFma, f32, parts);
  }
  const bool quick = op == Op::kExp || op == Op::kDivide || op == Op::kMultiply;
  return body_.Apply(op, term.dtype(), operands,
                     quick             ? Math::fast
                     : op == Op::kCast ? Math::standard
                                       : term.operation.math);
}

}  // namespace tarry::codegen
