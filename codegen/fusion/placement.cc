#include "codegen/fusion/placement.h"

#include "ir/movement.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// Whether element i of the node reads element i of the operand.
bool KeepsPosition(const ir::Graph& graph, const Node& node,
                   const Node& operand) {
  return node.size() == operand.size() &&
         (ir::Info(node.op).elementwise || node.op == Op::kReshape ||
          node.op == Op::kScan ||
          (node.op == Op::kUpdate && &operand == &graph[node.operands[0]]));
}

bool Within(VarSet vars, VarSet allowed) { return (vars & ~allowed) == 0; }

}  // namespace

Placement::Placement(const Candidate& candidate, NodeId anchor,
                     bool anchor_combines, Kernel& kernel)
    : candidate_(candidate),
      graph_(candidate.graph()),
      kernel_(kernel),
      reduces_(anchor_combines && graph_[anchor].op == Op::kReduce) {
  const Node& node = graph_[anchor];
  const NodeId full = anchor_combines ? node.operands[0] : anchor;
  const ir::Shape& shape = graph_[full].shape;
  ir::IndexPool& pool = kernel.indices;
  const Index point = pool.Flatten(pool.NewCoordinates(shape), shape);
  VarId var = 0;
  for (int axis = 0; axis < node.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool column = anchor_combines && node.combines(axis);
    (column ? kernel.columns : kernel.rows).push_back(var++);
  }
  for (NodeId id : candidate.nodes()) {
    for (NodeId operand : graph_[id].operands) users_[operand].push_back(id);
  }
  Spread({full, point});
  const auto [row, column] =
      anchor_combines
          ? ir::CombinedAxes(node, graph_[full]).Separate(pool, point)
          : std::pair(point, Index{});
  PlaceUnconnected(row, column, point);
}

// Nodes that share nothing with the anchor are taken in their natural order.
void Placement::PlaceUnconnected(Index row, Index column, Index point) {
  const int64_t rows = kernel_.row_count();
  const int64_t points = rows * kernel_.column_count();
  for (NodeId id : candidate_.nodes()) {
    const Node& node = graph_[id];
    if (!reduces_ || node.op != Op::kReduce || reductions_.contains(id) ||
        node.size() != rows || graph_[node.operands[0]].size() != points) {
      continue;
    }
    reductions_[id] = {.combined = column};
    Spread({id, row});
    const ir::CombinedAxes axes(node, graph_[node.operands[0]]);
    Spread(
        {node.operands[0], axes.Join(kernel_.indices, positions_[id], column)});
  }
  for (const Task* task : candidate_.stored()) {
    const int64_t size = graph_[task->value].size();
    if (size == points || size == rows) {
      Spread({task->value, size == points ? point : row});
    }
  }
}

void Placement::Spread(Offer seed) {
  for (offers_.push_front(seed); !offers_.empty();) {
    const Offer offer = offers_.front();
    offers_.pop_front();
    if (positions_.try_emplace(offer.node, offer.position).second) {
      OfferNeighbours(offer.node, offer.position);
    }
  }
}

// Offers that cross a view wait at the back, so that a node joined both ways is
// laid out as its direct neighbours are.
void Placement::OfferNeighbours(NodeId id, Index position) {
  ir::IndexPool& pool = kernel_.indices;
  if (pool.complexity(position) > kMaxIndexComplexity) return;
  const Node& node = graph_[id];
  if (!candidate_.Loads(id)) {
    for (NodeId operand : node.operands) {
      const Node& x = graph_[operand];
      if (KeepsPosition(graph_, node, x)) {
        offers_.push_front({operand, position});
      } else if (node.op == Op::kView && ViewPosition(pool, node, x, {})) {
        offers_.push_back({operand, OperandPosition(pool, node, x, position)});
      }
    }
  }
  const auto users = users_.find(id);
  if (users == users_.end()) return;
  for (NodeId user : users->second) {
    const Node& y = graph_[user];
    if (KeepsPosition(graph_, y, node)) {
      offers_.push_front({user, position});
    } else if (y.op == Op::kReduce) {
      OfferReduction(user, position);
    } else if (y.op == Op::kView) {
      if (const auto at = ViewPosition(pool, y, node, position)) {
        offers_.push_back({user, *at});
      }
    }
  }
}

void Placement::OfferReduction(NodeId id, Index operand_position) {
  const Node& operand = graph_[graph_[id].operands[0]];
  if (!reduces_ ||
      operand.size() != kernel_.row_count() * kernel_.column_count()) {
    return;
  }
  ir::IndexPool& pool = kernel_.indices;
  const auto [kept, combined] =
      ir::CombinedAxes(graph_[id], operand).Separate(pool, operand_position);
  const VarSet rows = kernel_.row_set();
  const VarSet columns = kernel_.column_set();
  if (Within(pool.vars(kept), rows) && Within(pool.vars(combined), columns)) {
    reductions_.try_emplace(id, Reduction{.combined = combined});
    offers_.push_front({id, kept});
  } else if (Within(pool.vars(kept), columns) &&
             Within(pool.vars(combined), rows)) {
    // It can only be stored, so its map spreads no further.
    reductions_[id] = {.over_rows = true, .combined = combined};
    positions_[id] = kept;
  }
}

std::optional<Index> Placement::Position(NodeId id) const {
  const auto it = positions_.find(id);
  return it == positions_.end() ? std::nullopt : std::optional(it->second);
}

const Placement::Reduction* Placement::FindReduction(NodeId id) const {
  const auto it = reductions_.find(id);
  return it == reductions_.end() ? nullptr : &it->second;
}

}  // namespace tarry::codegen
