#include "codegen/chains/chain.h"

#include <algorithm>
#include <utility>

namespace tarry::codegen {

using ir::Expression;
using ir::NodeId;
using ir::Op;

TermId Chain::Add(Term term) {
  term.operation.shape.clear();
  const auto same = std::ranges::find_if(terms, [&](const Term& other) {
    return other.kind == term.kind && other.operation == term.operation &&
           other.operands == term.operands && other.index == term.index &&
           ir::IdsOf(other.arrays) == ir::IdsOf(term.arrays);
  });
  if (same != terms.end()) return static_cast<TermId>(same - terms.begin());
  for (const Side side : {kRows, kColumns}) {
    if (term.kind == Term::kProduct)
      term.of_products = term.varies[side] = true;
    if (term.kind == Term::kLeaf || term.kind == Term::kSink)
      term.varies[side] = term.arrays[0].shape(AxisOf(side)) > 1;
    for (const TermId operand : term.operands)
      term.varies[side] |= terms[operand].varies[side];
  }
  if (term.kind == Term::kSink) term.sinks = uint64_t{1} << term.index;
  for (const TermId operand : term.operands) {
    term.of_products |= terms[operand].of_products;
    term.sinks |= terms[operand].sinks;
  }
  terms.push_back(std::move(term));
  return static_cast<TermId>(terms.size() - 1);
}

TermId Chain::Leaf(const Expression& placed) {
  return Add({.kind = Term::kLeaf,
              .operation = {.dtype = placed.dtype()},
              .arrays = {placed}});
}

TermId Chain::Apply(Op op, std::vector<TermId> operands) {
  const DType dtype = ir::Info(op).gives == ir::Gives::kBool
                          ? bool_
                          : terms[operands.back()].dtype();
  return Add({Term::kApply, {op, dtype}, std::move(operands)});
}

TermId Chain::Cast(TermId term, DType dtype) {
  return terms[term].dtype() == dtype
             ? term
             : Add({Term::kApply, {Op::kCast, dtype}, {term}});
}

TermId Chain::Constant(double value, DType dtype) {
  return Leaf(
      editor.At(0).Make(Op::kConstant, dtype, ir::Shape(shape.size(), 1),
                        {ir::Literal::FromDouble(value, dtype).as_int()}, {}));
}

std::vector<TermId> Chain::Needed(absl::Span<const TermId> roots) const {
  std::vector<bool> needed(terms.size());
  for (const TermId id : roots) needed[id] = true;
  std::vector<TermId> found;
  for (auto id = static_cast<TermId>(terms.size()); id-- > 0;) {
    if (!needed[id]) continue;
    found.push_back(id);
    for (const TermId operand : terms[id].operands) needed[operand] = true;
  }
  std::ranges::reverse(found);
  return found;
}

Expression Chain::Evaluate(
    TermId id, absl::FunctionRef<Expression(const Term&)> given) const {
  std::vector<Expression> values(terms.size());
  for (const TermId each : Needed({id})) {
    const Term& term = terms[each];
    if (term.kind != Term::kApply) {
      values[each] = given(term);
      continue;
    }
    std::vector<Expression> operands;
    ir::Shape widest(shape.size(), 1);
    for (const TermId operand : term.operands) {
      operands.push_back(values[operand]);
      std::ranges::transform(
          widest, operands.back().shape(), widest.begin(),
          [](int64_t a, int64_t b) { return std::max(a, b); });
    }
    const ir::Operation& own = term.operation;
    values[each] = operands[0]
                       .With(own.math)
                       .Make(own.op, own.dtype, widest, own.attrs, operands)
                       .With(Math::standard);
  }
  return values[id];
}

Expression Chain::Evaluate(TermId id) const {
  return Evaluate(id, [](const Term& term) { return term.arrays[0]; });
}

void Chain::Replace(const Sink& sink, const Expression& result,
                    int which) const {
  NodeId id = sink.node;
  if (sink.kind == Sink::kSelect) {
    const auto users = editor.users(id);
    const auto* wanted = std::ranges::find_if(users, [&](NodeId user) {
      return editor.original()[user].attrs[0] == which;
    });
    if (wanted == users.end()) return;
    id = *wanted;
  }
  ir::Shape placed = shape;
  if (sink.kind != Sink::kStore) placed.end()[AxisOf(Opposite(sink.kept))] = 1;
  if (sink.kind == Sink::kProduct || sink.kind == Sink::kSelect)
    placed.push_back(result.shape(-1));
  const ir::Node& node = editor.original()[id];
  editor.Replace(id, axes.Restored(result.Reshape(placed), sink.labels,
                                   node.shape, sink.combiner)
                         .Cast(node.dtype));
}

void Chain::Take() const {
  for (const NodeId id : nodes) editor.Take(id);
}

}  // namespace tarry::codegen
