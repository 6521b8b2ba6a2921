#include "ir/simplify.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/library.h"
#include "ir/movement.h"

namespace tarry::ir {
namespace {

// Whether a view keeps every element in order, so that it is only a reshape.
bool KeepsOrder(const Node& view, const Node& x) {
  if (view.size() != x.size()) return false;
  const ViewMap map = ViewMap::Of(view);
  const Shape from = RowMajorStrides(x.shape);
  const Shape to = RowMajorStrides(view.shape);
  for (int axis = 0; axis < view.rank(); ++axis) {
    const auto [source, step] = map.axes[axis];
    if (view.shape[axis] > 1 &&
        (step == 0 || step * from[source] != to[axis])) {
      return false;
    }
  }
  return true;
}

// The one view that is `outer` applied after `inner`.
ViewMap Compose(ViewMap outer, const ViewMap& inner) {
  Shape starts = inner.starts;
  for (size_t axis = 0; axis < inner.axes.size(); ++axis) {
    const auto [source, step] = inner.axes[axis];
    if (step != 0) starts[source] += step * outer.starts[axis];
  }
  for (ViewMap::Axis& axis : outer.axes) {
    if (axis.step == 0) continue;
    const auto [source, step] = inner.axes[axis.source];
    axis = {source, step * axis.step};
  }
  outer.starts = std::move(starts);
  return outer;
}

// The step of a unit axis is never taken, and must not hide equal views.
Attrs WithoutUnitSteps(const Node& view) {
  ViewMap map = ViewMap::Of(view);
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1) map.axes[axis] = {};
  }
  return map.ToAttrs();
}

bool MayContract(const Node& node) {
  return (node.op == Op::kAdd || node.op == Op::kSubtract) &&
         node.math == Math::fast && IsFloat(node.dtype);
}

class Simplifier {
 public:
  explicit Simplifier(const SimplifyOptions& options) : options_(options) {}

  // To `contract`, equal nodes of the graph must already have been merged.
  Graph Run(const Graph& graph, bool contract) && {
    std::vector<int> uses(graph.size());
    for (NodeId id : graph.outputs) ++uses[id];
    for (NodeId id = graph.size(); id-- > 0;) {
      if (uses[id] == 0) continue;
      for (NodeId operand : graph[id].operands) ++uses[operand];
    }
    std::vector<NodeId> mapped(graph.size(), -1);
    for (InputInfo input : graph.inputs) {
      input.node = mapped[input.node] = out_.Add(graph[input.node]);
      out_.inputs.back() = input;
    }
    for (NodeId id : graph.scalars) mapped[id] = out_.Add(graph[id]);
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (uses[id] == 0 || mapped[id] >= 0) continue;
      Node node = graph[id];
      for (NodeId& operand : node.operands) operand = mapped[operand];
      for (int side = 0; contract && side < 2 && MayContract(node); ++side) {
        if (uses[graph[id].operands[side]] == 1) Contract(node, side);
      }
      mapped[id] = Add(std::move(node));
    }
    for (NodeId id : graph.outputs) {
      const Node& node = out_[mapped[id]];
      out_.outputs.push_back(node.op == Op::kReshape ? node.operands[0]
                                                     : mapped[id]);
    }
    return std::move(out_);
  }

 private:
  NodeId Intern(Node node) {
    const bool rounds = Info(node.op).elementwise || node.op == Op::kReduce ||
                        node.op == Op::kScan || IsLibraryCall(node.op) ||
                        node.op == Op::kScatter;
    if (!rounds) node.math = Math::standard;
    const auto [it, added] = ids_.try_emplace(node, out_.size());
    if (added) out_.nodes.push_back(std::move(node));
    return it->second;
  }

  NodeId Fill(const Node& like, Literal value) {
    return Intern({{Op::kConstant,
                    like.dtype,
                    Math::standard,
                    like.shape,
                    {value.as_int()}}});
  }

  NodeId Apply(Op op, DType dtype, const Shape& shape, NodeId operand) {
    return Add({{op, dtype, Math::standard, shape}, {operand}});
  }

  NodeId Add(Node node) {
    if (node.size() == 0) return Fill(node, {});
    if (node.operands.empty()) return Intern(std::move(node));
    const Node& x = out_[node.operands[0]];
    if (node.is_view() && x.op == Op::kConstant) {
      return Fill(node, {static_cast<uint64_t>(x.attrs[0])});
    }
    switch (node.op) {
      case Op::kReshape:
        if (x.op == Op::kReshape) node.operands = x.operands;
        if (out_[node.operands[0]].shape == node.shape) return node.operands[0];
        break;
      case Op::kView:
        return AddView(std::move(node));
      case Op::kPad:
        if (x.shape == node.shape) return node.operands[0];
        if (x.size() > 0) break;
        return Add({{Op::kView, node.dtype, node.math, node.shape,
                     Attrs(2 * node.shape.size(), 0)},
                    {node.operands[1]}});
      case Op::kConcat:
        node.operands.erase(
            std::remove_if(node.operands.begin(), node.operands.end(),
                           [&](NodeId id) { return out_[id].size() == 0; }),
            node.operands.end());
        if (node.operands.size() == 1) return node.operands[0];
        break;
      case Op::kReduce:
        if (x.size() == 0) {
          return Fill(node, Identity(node.combiner(), node.dtype));
        }
        if (x.size() != node.size()) break;
        return GivesIndex(node.combiner()) ? Fill(node, {}) : node.operands[0];
      case Op::kScan:
        if (node.shape[node.attrs[1]] == 1) return node.operands[0];
        break;
      case Op::kUpdate:
        return AddUpdate(std::move(node));
      case Op::kScatter:
        return AddScatter(std::move(node));
      case Op::kResult:
        if (x.op != Op::kSort || out_[x.operands[0]].shape[x.attrs[0]] > 1)
          break;
        return node.attrs[0] == 0 ? x.operands[0] : Fill(node, {});
      case Op::kGroupedMatmul:
      case Op::kMatmul:
      case Op::kConvolution:
        return AddProduct(std::move(node));
      case Op::kMultiply:
        // Every backward pass begins with a factor of 1.
        for (int side = 0; side < 2; ++side) {
          const Node& factor = out_[node.operands[side]];
          const NodeId other = node.operands[1 - side];
          if (factor.op == Op::kConstant && out_[other].shape == node.shape &&
              factor.attrs[0] == Literal::FromInt(1, node.dtype).as_int()) {
            return other;
          }
        }
        break;
      case Op::kCast:
        if (x.dtype == node.dtype && x.shape == node.shape) {
          return node.operands[0];
        }
        // Widening a float is exact.
        if (x.op == Op::kCast && x.dtype == f32 && IsNarrow(node.dtype) &&
            out_[x.operands[0]].dtype == node.dtype &&
            out_[x.operands[0]].shape == node.shape) {
          return x.operands[0];
        }
        break;
      default:
        break;
    }
    return Intern(std::move(node));
  }

  NodeId AddView(Node node) {
    if (const Node& x = out_[node.operands[0]]; x.op == Op::kView) {
      node.attrs = Compose(ViewMap::Of(node), ViewMap::Of(x)).ToAttrs();
      node.operands = x.operands;
    }
    if (KeepsOrder(node, out_[node.operands[0]])) {
      return Apply(Op::kReshape, node.dtype, node.shape, node.operands[0]);
    }
    node.attrs = WithoutUnitSteps(node);
    return Intern(std::move(node));
  }

  NodeId AddUpdate(Node node) {
    const Node view = ViewOf(out_, node);
    if (view.size() == 0) return node.operands[0];
    if (KeepsOrder(view, node)) {
      return Apply(Op::kReshape, node.dtype, node.shape, node.operands[1]);
    }
    node.attrs = WithoutUnitSteps(view);
    return Intern(std::move(node));
  }

  // Halves accumulate in f32. Widening the whole target is the cheapest way to
  // that, unless it is larger than the values.
  NodeId AddScatter(Node node) {
    const int64_t values = out_[node.operands[1]].size();
    if (values == 0) return node.operands[0];
    const bool accumulates =
        node.attrs[0] != kReplace && (node.combiner() == Combiner::kSum ||
                                      node.combiner() == Combiner::kProd);
    return accumulates && IsNarrow(node.dtype) && node.size() <= values
               ? AddWidened(std::move(node))
               : Intern(std::move(node));
  }

  NodeId AddProduct(Node node) {
    if (out_[node.operands[0]].size() == 0 ||
        out_[node.operands[1]].size() == 0) {
      return Fill(node, {});
    }
    if (!IsNarrow(node.dtype) || (node.dtype == f16 && options_.f16_products) ||
        (node.dtype == bf16 && options_.bf16_products)) {
      return Intern(std::move(node));
    }
    return AddWidened(std::move(node));
  }

  // Computes a node of halves in f32.
  NodeId AddWidened(Node node) {
    for (NodeId& operand : node.operands) {
      if (!IsNarrow(out_[operand].dtype)) continue;
      operand = Apply(Op::kCast, f32, Shape(out_[operand].shape), operand);
    }
    const DType half = std::exchange(node.dtype, f32);
    return Apply(Op::kCast, half, node.shape, Intern(node));
  }

  // a * b + c and a * b - c become one multiply-add. Nothing else may use the
  // product, since it would see it rounded while the sum does not.
  void Contract(Node& sum, int side) {
    const Node product = out_[sum.operands[side]];
    if (product.op != Op::kMultiply || product.math != Math::fast) return;
    const NodeId other = sum.operands[1 - side];
    sum.operands = {product.operands[0], product.operands[1], other};
    if (sum.op == Op::kSubtract) {
      NodeId& negated = sum.operands[side == 0 ? 2 : 0];
      negated =
          Apply(Op::kNegative, sum.dtype, Shape(out_[negated].shape), negated);
    }
    sum.op = Op::kFma;
  }

  SimplifyOptions options_;
  Graph out_;
  absl::flat_hash_map<Node, NodeId> ids_;
};

}  // namespace

Graph Simplify(const Graph& graph, const SimplifyOptions& options) {
  Graph simple = Simplifier(options).Run(graph, /*contract=*/false);
  if (options.contract && std::ranges::any_of(simple.nodes, MayContract)) {
    simple = Simplifier(options).Run(simple, /*contract=*/true);
  }
  // The last run drops the nodes that the others bypassed.
  return Simplifier(options).Run(simple, /*contract=*/false);
}

}  // namespace tarry::ir
