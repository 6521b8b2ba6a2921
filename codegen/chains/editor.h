#ifndef TARRY_CODEGEN_CHAINS_EDITOR_H_
#define TARRY_CODEGEN_CHAINS_EDITOR_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/graph/uses.h"
#include "ir/expression.h"

namespace tarry::codegen {

// Changes a simplified graph out of order: nodes are appended, and may read any
// of the old ones, and then replace some. Whatever is left unused is dropped.
class Editor {
 public:
  explicit Editor(Uses original);

  const ir::Graph& original() const { return uses_.graph; }
  ir::Graph& graph() { return graph_; }
  ir::Expression At(ir::NodeId id) { return {graph_, id}; }

  absl::Span<const ir::NodeId> users(ir::NodeId id) const {
    return uses_.users[id];
  }
  bool is_output(ir::NodeId id) const { return uses_.is_output[id]; }
  bool IsLargeFill(ir::NodeId id) const {
    return id < original().size() && uses_.IsLargeFill(id);
  }

  // The node that an old one is a view of, or itself.
  ir::NodeId BehindViews(ir::NodeId id) const;

  // A node that is taken has been fused. Others may only read it.
  bool is_taken(ir::NodeId id) const {
    return id < original().size() && taken_[id];
  }
  void Take(ir::NodeId id) { taken_[id] = true; }
  void Replace(ir::NodeId id, const ir::Expression& by);

  // For each of `nodes`, bits for the first of the `marked` on each path from
  // it.
  std::vector<uint64_t> Dependence(absl::Span<const ir::NodeId> nodes,
                                   absl::Span<const ir::NodeId> marked) const;

  // The order of the old nodes is kept as far as it can be.
  ir::Graph Finish() &&;

 private:
  ir::NodeId Current(ir::NodeId id) const;

  const Uses uses_;
  ir::Graph graph_;
  std::vector<bool> taken_;
  absl::flat_hash_map<ir::NodeId, ir::NodeId> replacements_;
  // Each replaced node, and the last old one that it may now depend on.
  std::vector<std::pair<ir::NodeId, ir::NodeId>> reaches_;
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_EDITOR_H_
