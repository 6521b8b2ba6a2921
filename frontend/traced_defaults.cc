#include "frontend/traced_defaults.h"

#include "absl/container/flat_hash_map.h"
#include "runtime/lazy/walk.h"

namespace tarry::frontend {

using runtime::Node;

void TracedDefaults::Begin(absl::Span<const Array* const> arguments,
                           absl::Span<const Array> placeholders) {
  meetings_ = Meetings();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Array& x = placeholders[i];
    const Fidelity fidelity =
        arguments_.emplace_back(FidelityOf(NodeOf(*arguments[i])));
    if (fidelity != Fidelity::kRebuildable) {
      NoteFidelity(NodeOf(x), fidelity);
      continue;
    }
    twins_.emplace_back(i, runtime::MakePlaceholder(Doubled(x.dtype()),
                                                    ShapeOf(x), DeviceOf(x)));
    NoteStandsFor(NodeOf(x), Wrap(twins_.back().second));
  }
}

void TracedDefaults::End(absl::Span<Node* const> placeholders,
                         absl::Span<Node* const> results) {
  meetings_ = Meetings() - meetings_;
  if (meetings_ == 0) twins_.clear();
  absl::flat_hash_map<const Node*, size_t> positions;
  ir::PositionSet stated;
  for (size_t i = 0; i < placeholders.size(); ++i) {
    positions[placeholders[i]] = i;
    if (arguments_[i] == Fidelity::kStated) stated.Add(i);
  }
  const runtime::Walk walk(results, runtime::Walk::Purpose::kInspect);
  std::vector<Result> found(walk.size());
  for (ir::NodeId id = 0; id < walk.size(); ++id) {
    const Node& node = *walk[id].node;
    Result& result = found[id];
    result.fidelity = FidelityOf(node);
    if (result.fidelity == Fidelity::kRebuildable)
      result.fidelity = Fidelity::kRounded;
    result.always_stated = ir::IsNarrow(node.operation().dtype);
    if (!IsSingle(node.operation().dtype)) continue;
    if (const auto it = positions.find(&node); it != positions.end())
      result.sources.Add(it->second);
    for (const ir::NodeId operand : walk.operands(walk[id])) {
      result.sources.Add(found[operand].sources);
      result.always_stated |= found[operand].always_stated;
    }
    result.always_stated |= !IsDefaulted(node) && !result.sources.Meets(stated);
  }
  for (const ir::NodeId id : walk.outputs()) results_.push_back(found[id]);
}

std::vector<Node*> TracedDefaults::Twins() const {
  std::vector<Node*> nodes;
  nodes.reserve(twins_.size());
  for (const auto& [position, twin] : twins_) nodes.push_back(twin.get());
  return nodes;
}

std::vector<Array> TracedDefaults::TwinsOf(
    absl::Span<const Array* const> arguments) const {
  std::vector<Array> twins;
  twins.reserve(twins_.size());
  for (const auto& [position, twin] : twins_)
    twins.push_back(Widen("compile", *arguments[position], true));
  return twins;
}

bool TracedDefaults::AreAsTraced(
    absl::Span<const Array* const> arguments) const {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (FidelityOf(NodeOf(*arguments[i])) != arguments_[i]) return false;
  }
  return true;
}

bool TracedDefaults::Serves(absl::Span<const Array* const> arguments) const {
  return meetings_ == 0 || AreAsTraced(arguments);
}

void TracedDefaults::NoteResults(
    absl::Span<const Array* const> arguments,
    absl::Span<const runtime::NodeRef> results) const {
  if (AreAsTraced(arguments)) {
    for (size_t i = 0; i < results.size(); ++i)
      NoteFidelity(*results[i], results_[i].fidelity);
    return;
  }
  ir::PositionSet stated;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!IsDefaulted(*arguments[i])) stated.Add(i);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Result& result = results_[i];
    if (!result.always_stated && !result.sources.Meets(stated))
      NoteFidelity(*results[i], Fidelity::kRounded);
  }
}

}  // namespace tarry::frontend
