#include "codegen/plan/group_order.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "ir/check.h"

namespace tarry::codegen {
namespace {

using Lists = std::vector<std::vector<size_t>>;

// Depth first from each of `tops`: every vertex after those in its list.
std::vector<size_t> PostOrder(const Lists& sources,
                              const std::vector<size_t>& tops) {
  std::vector<size_t> order;
  std::vector<bool> seen(sources.size());
  std::vector<std::pair<size_t, size_t>> path;
  const auto enter = [&](size_t vertex) {
    if (!seen[vertex]) path.emplace_back(vertex, 0);
    seen[vertex] = true;
  };
  for (const size_t top : tops) {
    for (enter(top); !path.empty();) {
      auto& [vertex, next] = path.back();
      if (next < sources[vertex].size()) {
        enter(sources[vertex][next++]);
      } else {
        order.push_back(vertex);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace

std::vector<Group> DelayUntilNeeded(const ir::Graph& graph,
                                    std::vector<Group> groups) {
  // Buffers are vertices too, after the groups, since one may have many writers
  // and many readers.
  const size_t count = groups.size();
  Lists sources(count + graph.size());
  std::vector<bool> is_read(graph.size());
  for (size_t g = 0; g < count; ++g) {
    for (ir::NodeId id : groups[g].stored) sources[count + id].push_back(g);
    for (ir::NodeId id : groups[g].reads) {
      sources[g].push_back(count + id);
      is_read[id] = true;
    }
  }
  std::vector<size_t> last;
  for (size_t g = 0; g < count; ++g) {
    if (std::ranges::none_of(groups[g].stored,
                             [&](ir::NodeId id) { return is_read[id]; })) {
      last.push_back(g);
    }
  }
  std::vector<int> depth(sources.size());
  for (const size_t vertex : PostOrder(sources, last)) {
    std::ranges::stable_sort(sources[vertex], std::greater(),
                             [&](size_t source) { return depth[source]; });
    if (!sources[vertex].empty()) depth[vertex] = depth[sources[vertex][0]] + 1;
  }
  // A result that can be had early then lets go of what it reads.
  std::ranges::stable_sort(last, {}, [&](size_t g) { return depth[g]; });
  // What a collective sends is computed early, so that it overlaps the rest.
  std::vector<size_t> senders;
  for (size_t g = 0; g < count; ++g) {
    if (IsCollective(graph, groups[g])) senders.push_back(g);
  }
  std::ranges::sort(senders, {}, [&](size_t g) { return groups[g].nodes[0]; });
  last.insert(last.begin(), senders.begin(), senders.end());
  std::vector<Group> ordered;
  for (const size_t vertex : PostOrder(sources, last)) {
    if (vertex < count) ordered.push_back(std::move(groups[vertex]));
  }
  TARRY_CHECK(ordered.size() == count);
  return ordered;
}

}  // namespace tarry::codegen
