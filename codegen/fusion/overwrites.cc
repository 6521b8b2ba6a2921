#include "codegen/fusion/overwrites.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "codegen/fusion/roots.h"
#include "ir/library.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// The nodes that a node reads, past the views that a library call folds.
absl::InlinedVector<NodeId, 3> Sources(const ir::Graph& graph, NodeId id) {
  return IsOpaque(graph[id]) ? OpaqueReads(graph, id) : graph[id].operands;
}

class Orderer {
 public:
  Orderer(OrderedGraph from, const Target& target)
      : from_(std::move(from)),
        graph_(from_.graph),
        target_(target),
        readers_(graph_.size()),
        is_base_(graph_.size()),
        is_output_(graph_.size()),
        rank_(graph_.size(), -1),
        reach_(graph_.size(), -1) {
    for (NodeId id : graph_.outputs) is_output_[id] = true;
    for (const Patch& patch : from_.patches) {
      if (patch.exists()) is_base_[patch.base] = true;
    }
  }

  OrderedGraph Run() && {
    for (NodeId id : EarlyNodes()) Schedule(id);
    for (NodeId id = 0; id < graph_.size(); ++id) Schedule(id);
    FindReaders();
    std::vector<bool> copies(graph_.size());
    for (NodeId id : order_) {
      copies[id] = from_.patches[id].exists() && !TakeBase(id);
    }
    return Renumber(copies);
  }

 private:
  bool IsRoot(NodeId id) const { return !from_.why_root[id].empty(); }

  // The patches and all that may inline a read of a base. They are sorted by
  // how many patches they wait for, so each patch comes after the readers that
  // do not wait for it.
  std::vector<NodeId> EarlyNodes() const {
    std::vector<int> level(graph_.size());
    std::vector<bool> reads_base(graph_.size());
    std::vector<NodeId> nodes;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      for (NodeId x : Sources(graph_, id)) {
        level[id] =
            std::max(level[id], level[x] + (from_.patches[x].exists() ? 1 : 0));
        if (is_base_[x] || (reads_base[x] && !IsRoot(x))) reads_base[id] = true;
      }
      if (reads_base[id] || from_.patches[id].exists()) nodes.push_back(id);
    }
    std::ranges::sort(nodes, {}, [&](NodeId id) {
      return std::tuple(level[id], from_.patches[id].exists(), id);
    });
    return nodes;
  }

  // Gives the node its place, after any operands that have none yet.
  void Schedule(NodeId top) {
    std::vector<std::pair<NodeId, size_t>> path;
    if (rank_[top] < 0) path.emplace_back(top, 0);
    while (!path.empty()) {
      auto& [id, next] = path.back();
      if (next == graph_[id].operands.size()) {
        rank_[id] = static_cast<int>(order_.size());
        order_.push_back(id);
        path.pop_back();
      } else if (const NodeId x = graph_[id].operands[next++]; rank_[x] < 0) {
        path.emplace_back(x, 0);
      }
    }
  }

  void FindReaders() {
    for (NodeId id = graph_.size(); id-- > 0;) {
      if (IsRoot(id)) reach_[id] = rank_[id];
      if (reach_[id] < 0) continue;
      // The users of a reshape stand in for it.
      const bool reads = graph_[id].op != Op::kReshape || IsRoot(id);
      for (NodeId x : Sources(graph_, id)) {
        reach_[x] = std::max(reach_[x], reach_[id]);
        x = BeforeReshape(graph_, x);
        if (reads && is_base_[x] &&
            (readers_[x].empty() || readers_[x].back() != id)) {
          readers_[x].push_back(id);
        }
      }
    }
    for (std::vector<NodeId>& readers : readers_) {
      std::ranges::sort(readers, {}, [this](NodeId id) { return rank_[id]; });
    }
  }

  // Lets the patch have its base's buffer, if it can and that pays.
  bool TakeBase(NodeId id) {
    const Patch& patch = from_.patches[id];
    const Node& base = graph_[patch.base];
    const bool in_memory = base.op == Op::kInput || IsRoot(patch.base);
    // Storing a view or a constant is a copy already.
    if ((!in_memory && (base.is_view() || base.operands.empty())) ||
        is_output_[patch.base] || !MayOverwrite(graph_, patch.base) ||
        readers_[patch.base].back() != id) {
      return false;
    }
    std::vector<NodeId> set_aside(patch.conflicts.begin(),
                                  patch.conflicts.end());
    for (NodeId reader : readers_[patch.base]) {
      if (reach_[reader] > rank_[id]) set_aside.push_back(reader);
    }
    double seconds = 0;
    for (NodeId x : set_aside) {
      if (BeforeReshape(graph_, x) == patch.base) return false;
      if (!IsRoot(x)) seconds += CopySeconds(x);
    }
    if (seconds > CopySeconds(patch.base)) return false;
    for (NodeId x : set_aside) {
      MarkRoot(x, "it reads an array that is then changed in place");
    }
    if (!in_memory) MarkRoot(patch.base, "it is changed in place");
    return true;
  }

  double CopySeconds(NodeId id) const {
    return target_.launch_seconds +
           2 * static_cast<double>(graph_[id].bytes()) /
               target_.bytes_per_second;
  }

  void MarkRoot(NodeId id, std::string_view why) {
    if (!IsRoot(id) && graph_[id].op != Op::kInput) from_.why_root[id] = why;
  }

  OrderedGraph Renumber(const std::vector<bool>& copies) const {
    OrderedGraph to = {.graph = {.inputs = graph_.inputs,
                                 .scalars = graph_.scalars,
                                 .outputs = graph_.outputs}};
    const auto add = [&](const Node& node, std::string_view why_root) {
      to.graph.nodes.push_back(node);
      to.why_root.push_back(why_root);
      to.patches.emplace_back();
      return to.graph.size() - 1;
    };
    std::vector<NodeId> mapped(graph_.size());
    for (NodeId id : order_) {
      const Patch& old = from_.patches[id];
      NodeId base = old.exists() ? mapped[old.base] : -1;
      if (copies[id]) {
        const NodeId copy = add(graph_[id], "it is changed in place");
        Node& node = to.graph.nodes[copy];
        node.op = Op::kReshape;
        node.math = Math::standard;
        node.attrs.clear();
        node.operands.assign(1, std::exchange(base, copy));
      }
      mapped[id] = add(graph_[id], from_.why_root[id]);
      auto& operands = to.graph.nodes.back().operands;
      for (NodeId& operand : operands) operand = mapped[operand];
      if (copies[id]) operands[0] = base;
      to.patches.back().base = base;
      to.patches.back().reads_base = old.reads_base && !copies[id];
    }
    for (ir::InputInfo& input : to.graph.inputs)
      input.node = mapped[input.node];
    for (NodeId& id : to.graph.scalars) id = mapped[id];
    for (NodeId& id : to.graph.outputs) id = mapped[id];
    return to;
  }

  OrderedGraph from_;
  const ir::Graph& graph_;
  const Target& target_;
  std::vector<std::vector<NodeId>> readers_;  // Of each base, in order.
  std::vector<bool> is_base_;
  std::vector<bool> is_output_;
  std::vector<NodeId> order_;
  std::vector<int> rank_;  // In `order_`.
  // The rank of the last task that may evaluate the node.
  std::vector<int> reach_;
};

}  // namespace

OrderedGraph OrderOverwrites(ir::Graph graph, const Target& target, bool fuse) {
  OrderedGraph ordered = {.why_root = FixedRoots(graph, fuse)};
  ordered.patches = ChoosePatches(graph, target, fuse, ordered.why_root);
  ordered.graph = std::move(graph);
  if (std::ranges::none_of(ordered.patches, &Patch::exists)) return ordered;
  return Orderer(std::move(ordered), target).Run();
}

}  // namespace tarry::codegen
