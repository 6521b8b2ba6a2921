#include "ir/verify.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/print.h"
#include "tarry/error.h"

namespace tarry::ir {
namespace {

bool BroadcastsTo(ShapeSpan from, ShapeSpan to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t a, int64_t b) { return a == b || a == 1; });
}

bool ValidElementwise(const Graph& graph, const Node& node) {
  const OpInfo& info = Info(node.op);
  const DType taken = graph[node.operands.back()].dtype;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Node& operand = graph[node.operands[i]];
    const DType wanted = node.op == Op::kWhere && i == 0 ? bool_ : taken;
    if (operand.dtype != wanted || !BroadcastsTo(operand.shape, node.shape)) {
      return false;
    }
  }
  return Accepts(info.takes, taken) &&
         (info.gives == Gives::kAny ||
          node.dtype == (info.gives == Gives::kBool ? bool_ : taken));
}

bool ValidView(const Node& node, const Node& x) {
  if (node.attrs.size() != 2 * node.shape.size() + x.shape.size()) return false;
  if (node.size() == 0) return true;
  const ViewMap map = ViewMap::Of(node);
  Shape low = map.starts;
  Shape high = map.starts;
  for (int axis = 0; axis < node.rank(); ++axis) {
    const auto [source, step] = map.axes[axis];
    if (step == 0) continue;
    if (source < 0 || source >= x.rank()) return false;
    (step < 0 ? low : high)[source] += step * (node.shape[axis] - 1);
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (low[axis] < 0 || high[axis] >= x.shape[axis]) return false;
  }
  return true;
}

bool ValidPad(const Node& node, const Node& x, const Node& fill) {
  if (fill.rank() != 0 || fill.dtype != node.dtype || x.rank() != node.rank() ||
      node.attrs.size() != node.shape.size()) {
    return false;
  }
  for (int axis = 0; axis < node.rank(); ++axis) {
    const int64_t before = node.attrs[axis];
    if (before < 0 || before + x.shape[axis] > node.shape[axis]) return false;
  }
  return true;
}

bool ValidConcat(const Graph& graph, const Node& node) {
  if (node.attrs.size() != 1) return false;
  const int64_t axis = node.attrs[0];
  if (axis < 0 || axis >= node.rank()) return false;
  int64_t total = 0;
  for (NodeId id : node.operands) {
    Shape shape = graph[id].shape;
    if (shape.size() != node.shape.size()) return false;
    total += std::exchange(shape[axis], node.shape[axis]);
    if (shape != node.shape || graph[id].dtype != node.dtype) return false;
  }
  return total == node.shape[axis];
}

bool ValidGather(const Graph& graph, const Node& node, const Node& x) {
  const int indexed = static_cast<int>(node.operands.size()) - 1;
  const int leading = node.rank() - (x.rank() - indexed);
  if (indexed < 1 || indexed > x.rank() || leading < 0) return false;
  const ShapeSpan shape = node.shape;
  for (int i = 0; i < indexed; ++i) {
    const Node& index = graph[node.operands[i + 1]];
    if (index.dtype != i64 || x.shape[i] == 0 ||
        !BroadcastsTo(index.shape, shape.first(leading))) {
      return false;
    }
  }
  return shape.subspan(leading) == ShapeSpan(x.shape).subspan(indexed);
}

bool ValidCombination(const Node& node, const Node& x) {
  if (node.attrs.size() != 2 || node.rank() != x.rank()) return false;
  const Combiner combiner = node.combiner();
  const bool arithmetic = combiner <= Combiner::kProd;
  if (arithmetic && x.dtype == bool_) return false;
  if (node.dtype != (GivesIndex(combiner) ? i64 : x.dtype)) return false;
  if (node.op == Op::kScan) {
    return combiner <= Combiner::kMin && node.shape == x.shape &&
           node.attrs[1] >= 0 && node.attrs[1] < node.rank();
  }
  for (int axis = 0; axis < node.rank(); ++axis) {
    const bool reduced = node.combines(axis);
    if (node.shape[axis] != (reduced ? 1 : x.shape[axis])) return false;
    if (reduced && !arithmetic && x.shape[axis] == 0) return false;
  }
  return combiner <= Combiner::kArgMin;
}

bool ValidMatmul(const Node& node, const Node& a, const Node& b) {
  const int rank = node.rank();
  if (rank < 2 || a.rank() != rank || !IsFloat(node.dtype)) return false;
  Shape left = node.shape;
  Shape right = node.shape;
  left[rank - 1] = right[rank - 2] = a.shape.back();
  return a.shape == left && b.shape == right && b.dtype == node.dtype;
}

bool Valid(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const OpInfo& info = Info(node.op);
  const int count = static_cast<int>(node.operands.size());
  if (info.operands < 0 ? count == 0 : count != info.operands) return false;
  if (std::ranges::any_of(node.operands,
                          [id](NodeId o) { return o < 0 || o >= id; }) ||
      std::ranges::any_of(node.shape, [](int64_t n) { return n < 0; })) {
    return false;
  }
  if (info.elementwise) return ValidElementwise(graph, node);
  if (node.op == Op::kIota) return node.dtype == i64;
  if (count == 0) {
    return node.attrs.size() == 1 &&
           (node.op != Op::kScalar || node.rank() == 0);
  }
  const Node& x = graph[node.operands[0]];
  if (node.op != Op::kReduce && node.dtype != x.dtype) return false;
  switch (node.op) {
    case Op::kReshape:
      return node.size() == x.size();
    case Op::kView:
      return ValidView(node, x);
    case Op::kPad:
      return ValidPad(node, x, graph[node.operands[1]]);
    case Op::kConcat:
      return ValidConcat(graph, node);
    case Op::kGather:
      return ValidGather(graph, node, x);
    case Op::kMatmul:
      return ValidMatmul(node, x, graph[node.operands[1]]);
    default:
      return ValidCombination(node, x);
  }
}

}  // namespace

void Verify(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!Valid(graph, id)) {
      throw InternalError(absl::StrCat("internal error in Tarry: invalid node ",
                                       NodeText(graph, id)));
    }
  }
}

}  // namespace tarry::ir
