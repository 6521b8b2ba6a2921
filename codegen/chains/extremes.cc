#include "codegen/chains/extremes.h"

#include <algorithm>

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::Op;

constexpr int kMostDepth = 6;
// For the rounding of a product's sums and result.
constexpr double kSlack = 1.25;

bool HasLargeFill(Editor& editor, ir::NodeId id, int depth) {
  id = editor.BehindViews(id);
  if (editor.IsLargeFill(id)) return true;
  const ir::Node& node = editor.graph()[id];
  return depth > 0 && ir::Info(node.op).elementwise &&
         std::ranges::any_of(node.operands, [&](ir::NodeId operand) {
           return HasLargeFill(editor, operand, depth - 1);
         });
}

// Rounding is monotone too, so it needs no allowance.
bool IsMonotone(const Chain& chain, TermId id) {
  const Term& term = chain[id];
  if (term.dtype() != f32 && !ir::IsHalf(term.dtype())) return false;
  if (term.kind == Term::kProduct) return true;
  const auto varies = [&](TermId each) { return chain[each].of_products; };
  if (term.kind != Term::kApply ||
      std::ranges::count_if(term.operands, varies) != 1)
    return false;
  const TermId operand = *std::ranges::find_if(term.operands, varies);
  switch (term.operation.op) {
    case Op::kDivide:
      return operand == term.operands[0] && IsMonotone(chain, operand);
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kMultiply:
    case Op::kNegative:
    case Op::kMaximum:
    case Op::kMinimum:
    case Op::kTanh:
    case Op::kCast:
    case Op::kWhere:
      return IsMonotone(chain, operand);
    default:
      return false;
  }
}

Expression LargestMagnitude(const Expression& x) {
  return Apply(Op::kAbs, {x.Cast(f32)})
      .ReduceTo(ir::Combiner::kMax, ir::Shape(x.rank(), 1));
}

}  // namespace

bool MayHaveLargeFill(const Chain& chain, TermId id) {
  Editor& editor = chain.editor;
  return std::ranges::any_of(chain.Needed({id}), [&](TermId each) {
    const Term& term = chain[each];
    if (term.kind != Term::kLeaf || !ir::IsFloat(term.dtype())) return false;
    const ir::NodeId source = editor.BehindViews(term.arrays[0].id());
    return (term.is_wide() && editor.graph()[source].op == Op::kInput) ||
           HasLargeFill(editor, source, kMostDepth);
  });
}

std::optional<Bounds> ExtremesOf(const Chain& chain, TermId id) {
  if (!IsMonotone(chain, id)) return std::nullopt;
  const auto end = [&](double sign) {
    const auto given = [&](const Term& term) {
      if (term.kind != Term::kProduct) return term.arrays[0];
      const auto& [a, b] = term.arrays;
      const Expression most = LargestMagnitude(a) * LargestMagnitude(b);
      const auto depth = static_cast<double>(a.shape(-1));
      return (most * most.Float(sign * kSlack * depth)).Cast(term.dtype());
    };
    return chain.Evaluate(id, given).Cast(f32);
  };
  const Expression ends[] = {end(-1), end(1)};
  return Bounds{Apply(Op::kMinimum, ends), Apply(Op::kMaximum, ends)};
}

}  // namespace tarry::codegen
