#include "ir/dependents.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tarry::ir {

void PositionSet::Add(size_t output) {
  words_.resize(std::max(words_.size(), output / 64 + 1));
  words_[output / 64] |= uint64_t{1} << output % 64;
}

void PositionSet::Add(const PositionSet& other) {
  words_.resize(std::max(words_.size(), other.words_.size()));
  for (size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
}

bool PositionSet::Meets(const PositionSet& other) const {
  for (size_t i = 0; i < std::min(words_.size(), other.words_.size()); ++i) {
    if ((words_[i] & other.words_[i]) != 0) return true;
  }
  return false;
}

bool PositionSet::Covers(const PositionSet& other) const {
  PositionSet both = *this;
  both.Add(other);
  return both == *this;
}

Dependents FindDependents(const Graph& graph) {
  std::vector<PositionSet> reached(graph.size());
  for (size_t i = 0; i < graph.outputs.size(); ++i)
    reached[graph.outputs[i]].Add(i);
  Dependents found = {.set_of = std::vector<int32_t>(graph.size(), -1)};
  std::map<PositionSet, int32_t> positions;
  for (NodeId id = graph.size(); id-- > 0;) {
    const PositionSet outputs = std::move(reached[id]);
    for (const NodeId operand : graph[id].operands)
      reached[operand].Add(outputs);
    if (graph[id].op != Op::kInput && !graph[id].may_index()) continue;
    const auto [it, added] = positions.try_emplace(outputs, found.sets.size());
    if (added) found.sets.push_back(outputs);
    found.set_of[id] = it->second;
  }
  return found;
}

}  // namespace tarry::ir
