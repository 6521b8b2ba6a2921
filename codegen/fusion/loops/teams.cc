// LowerForTeams. Each element of a carry or a reduction has a thread that owns
// it, and others read it through an exchange. They compute what is cheap
// themselves.

#include <algorithm>
#include <map>
#include <utility>

#include "codegen/fusion/loops/step_lowering.h"
#include "codegen/kernel/combine.h"
#include "codegen/kernel/cost.h"
#include "ir/movement.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// Longer reductions are shared among threads.
constexpr int64_t kMostUnrolled = 8;
// An element that takes more instructions is computed only by its owner.
constexpr double kMostRepeated = 6;
constexpr double kExchangeInstructions = 4;
constexpr int kMostVars = 60;

class TeamLowering final : public StepLowering {
 public:
  TeamLowering(const LoopBody& body, const ir::Graph& graph, int64_t items)
      : StepLowering(body, graph, items, true), costs_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      if (node.operands.empty() || ShareOf(id).width == 1 || IsShared(node))
        continue;
      const bool elementwise = ir::Info(node.op).elementwise;
      for (const NodeId operand : node.operands) costs_[id] += costs_[operand];
      if (node.op != Op::kReshape)
        costs_[id] += elementwise ? InstructionCost(node.op, node.dtype)
                                  : kExchangeInstructions;
    }
  }

 private:
  bool IsShared(const Node& node) const {
    return node.op == Op::kReduce &&
           graph_[node.operands[0]].size() > kMostUnrolled * node.size();
  }

  Index Begin() override {
    serial_->form = SerialAxis::kTeams;
    return StepLowering::Begin();
  }

  SerialAxis::Spread SpreadOf(int64_t width, int64_t terms = 1) {
    const auto [it, added] =
        spreads_.try_emplace({width, terms}, serial_->spreads.size());
    if (added) {
      if (pool().var_count() > kMostVars)
        throw Refused{"its arrays have too many sizes"};
      SerialAxis::Spread& spread = serial_->spreads.emplace_back(
          SerialAxis::Spread{pool().NewVar(width)});
      if (terms > 1)
        spread.terms = kernel_->nested.emplace_back(pool().NewVar(terms));
    }
    return serial_->spreads[it->second];
  }

  Index Own(int64_t width) {
    return width == 1 ? Index{} : pool().Var(SpreadOf(width).var);
  }
  ir::Indices Elements(const Share& share) override {
    return {Own(share.width)};
  }

  ValueId Exchanged(ValueId own, VarId var, Index element) {
    if (element == pool().Var(var)) return own;
    return kernel_->Add({.kind = Value::kExchanged,
                         .dtype = (*kernel_)[own].dtype,
                         .operands = {own},
                         .index = element,
                         .number = var});
  }

  ValueId ReadCarry(int input, Index position) override {
    const Share share = ShareOfInput(input);
    const Index element = ElementAt(share, position);
    const ValueId own = Carried(input, Own(share.width));
    return share.width == 1
               ? own
               : Exchanged(own, SpreadOf(share.width).var, element);
  }

  // Whether just one thread asks for each element that the position reaches.
  bool IsAskedOnce(Index position, int64_t width) const {
    const VarSet vars = pool().vars(position) & ~kernel_->row_set();
    return vars == 0 || (kernel_->Extent(vars) == width && width >= asking_ &&
                         pool().NonlinearVars(position) == 0);
  }

  // An element, as one of `asking` that a team computes together.
  ValueId AmongOthers(int64_t asking, NodeId id, Index position) {
    const int64_t outer = std::exchange(asking_, asking);
    const ValueId value = At(id, position);
    asking_ = outer;
    return value;
  }

  ValueId Output(NodeId id, Index position) override {
    return AmongOthers(ShareOf(id).width, id, position);
  }

  ValueId Reduction(NodeId id, Index position) {
    const Node& node = graph_[id];
    const Node& operand = graph_[node.operands[0]];
    const Share share = ShareOf(id);
    const Index element = ElementAt(share, position);
    const int64_t terms = operand.size() / node.size();
    const bool whole = share.width == 1;
    const SerialAxis::Spread spread =
        whole ? SpreadOf(terms) : SpreadOf(share.width, terms);
    const Index along = pool().Var(spread.terms.value_or(spread.var));
    const Index at =
        ir::CombinedAxes(node, operand)
            .Join(pool(),
                  Position(share, whole ? Index{} : pool().Var(spread.var)),
                  along);
    const ValueId term = AmongOthers(share.width * terms, node.operands[0], at);
    const ValueId total =
        kernel_->Add({.kind = whole ? Value::kReduce : Value::kNestedReduce,
                      .dtype = ir::ComputeType(node.dtype),
                      .combiner = node.combiner(),
                      .math = node.math,
                      .operands = ReductionOperands(*kernel_, node.combiner(),
                                                    node.math, term, along),
                      .index = whole ? Index{} : pool().Var(spread.var),
                      .number = spread.var});
    return kernel_->Cast(whole ? total : Exchanged(total, spread.var, element),
                         node.dtype);
  }

  // A concat that rotates an array, with one read in place of two.
  std::optional<ValueId> Rolled(const Node& node, Index position) {
    if (node.op != Op::kConcat || node.operands.size() != 2)
      return std::nullopt;
    const Node& tail = graph_[node.operands[0]];
    const Node& head = graph_[node.operands[1]];
    if (tail.op != Op::kView || head.op != Op::kView ||
        tail.operands != head.operands ||
        graph_[tail.operands[0]].shape != node.shape)
      return std::nullopt;
    const int64_t axis = node.attrs[0];
    const auto starts_at = [&](const Node& view, int64_t start) {
      ir::Indices coordinates(node.rank());
      coordinates[axis] = pool().Constant(start);
      const ir::ViewMap map = ir::ViewMap::Of(view.attrs, view.rank());
      for (int a = 0; a < view.rank(); ++a) {
        if (view.shape[a] > 1 &&
            (map.axes[a].source != a || map.axes[a].step != 1))
          return false;
      }
      return ir::OperandPosition(pool(), view, node, {}) ==
             pool().Flatten(coordinates, node.shape);
    };
    if (!starts_at(head, 0) || !starts_at(tail, head.shape[axis]))
      return std::nullopt;
    ir::Indices coordinates = pool().Unflatten(position, node.shape);
    coordinates[axis] = pool().Remainder(
        pool().Offset(coordinates[axis], head.shape[axis]), node.shape[axis]);
    return At(tail.operands[0], pool().Flatten(coordinates, node.shape));
  }

  std::optional<ValueId> Intercept(NodeId id, Index position) override {
    if (IsShared(graph_[id])) return Reduction(id, position);
    if (const auto rolled = Rolled(graph_[id], position)) return rolled;
    const Share share = ShareOf(id);
    if (costs_[id] <= kMostRepeated || !ir::Info(graph_[id].op).elementwise ||
        IsAskedOnce(position, share.width))
      return std::nullopt;
    const Index own = Position(share, Own(share.width));
    if (own == position) return std::nullopt;
    return Exchanged(AmongOthers(share.width, id, own),
                     SpreadOf(share.width).var, ElementAt(share, position));
  }

  std::vector<double>
      costs_;  // Of an element, from the carries and reductions.
  std::map<std::pair<int64_t, int64_t>, size_t> spreads_;
  int64_t asking_ = 1;
};

}  // namespace

Lowered LowerForTeams(const LoopBody& body, const ir::Graph& graph,
                      int64_t items) {
  return TeamLowering(body, graph, items).Run();
}

}  // namespace tarry::codegen
