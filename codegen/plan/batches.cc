#include "codegen/plan/batches.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "ir/check.h"

namespace tarry::codegen {

namespace {

using ir::NodeId;

// A group that frees less keeps its place, where it may share a launch.
constexpr int64_t kLeastUrgentBytes = 256 << 10;

class Sequencer {
 public:
  Sequencer(const ir::Graph& graph, const std::vector<Group>& groups,
            const std::vector<int>& pack_class)
      : graph_(graph),
        groups_(groups),
        pack_class_(pack_class),
        awaited_(groups.size()),
        writers_left_(graph.size()),
        readers_(graph.size()),
        taker_(graph.size(), groups.size()),
        readers_left_(graph.size()),
        reusable_(graph.size()),
        endings_(groups.size()) {}

  std::vector<std::vector<size_t>> Run() && {
    for (size_t g = 0; g < groups_.size(); ++g) {
      for (NodeId id : groups_[g].stored) ++writers_left_[id];
      for (Takeover takeover : groups_[g].takeovers) taker_[takeover.base] = g;
    }
    for (size_t g = 0; g < groups_.size(); ++g) {
      for (NodeId id : groups_[g].reads) {
        readers_[id].push_back(g);
        if (writers_left_[id] > 0) ++awaited_[g];
        if (HoldsUpTaker(g, id)) ++awaited_[taker_[id]];
      }
    }
    FindEndings();
    for (size_t g = 0; g < groups_.size(); ++g) {
      if (awaited_[g] == 0) MakeReady(g);
    }
    std::vector<std::vector<size_t>> batches;
    size_t done = 0;
    while (!ready_.empty() || !receivers_.empty()) {
      if (ready_.empty()) {
        const auto first = receivers_.extract(receivers_.begin());
        for (size_t g : first.mapped()) Release(g);
      }
      const std::vector<size_t>& batch = batches.emplace_back(TakeBatch());
      for (size_t g : batch) Retire(g);
      done += batch.size();
    }
    TARRY_CHECK(done == groups_.size());
    return batches;
  }

 private:
  // What running a group now would do to the memory in use.
  struct Ending {
    int64_t freed_bytes = 0;  // Of the buffers that it is the last to read.
    // Donated inputs that others have yet to read, so it cannot overwrite them.
    int shared_donations = 0;
    bool done = false;
  };

  void FindEndings() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      reusable_[id] = graph_[id].op != Op::kInput;
      readers_left_[id] = static_cast<int>(readers_[id].size());
    }
    for (const ir::InputInfo& input : graph_.inputs) {
      reusable_[input.node] = input.donatable;
    }
    for (NodeId id : graph_.outputs) reusable_[id] = false;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!reusable_[id]) continue;
      for (size_t g : readers_[id]) {
        if (graph_[id].op == Op::kInput) ++endings_[g].shared_donations;
      }
      if (readers_left_[id] == 1) NoteLastReader(id);
    }
  }

  void NoteLastReader(NodeId id) {
    for (size_t g : readers_[id]) {
      if (endings_[g].done) continue;
      endings_[g].freed_bytes += graph_[id].bytes();
      if (graph_[id].op == Op::kInput) --endings_[g].shared_donations;
      if (ready_.contains(g)) PromoteIfItFrees(g);
    }
  }

  void PromoteIfItFrees(size_t g) {
    int64_t stored_bytes = 0;
    for (NodeId id : groups_[g].stored) stored_bytes += graph_[id].bytes();
    if (endings_[g].shared_donations == 0 &&
        endings_[g].freed_bytes > std::max(stored_bytes, kLeastUrgentBytes)) {
      if (pack_class_[g] != kNotPackable) packable_[PackKey(g)].erase(g);
      urgent_.insert(g);
      OfferToPack(g);
    }
  }

  // Whether another group waits to write over `id`, which group `g` reads.
  bool HoldsUpTaker(size_t g, NodeId id) const {
    return taker_[id] < groups_.size() && taker_[id] != g;
  }

  // Urgent groups share a launch only with each other.
  int PackKey(size_t g) const {
    return 2 * pack_class_[g] + int{urgent_.contains(g)};
  }

  void OfferToPack(size_t g) {
    if (pack_class_[g] != kNotPackable) packable_[PackKey(g)].insert(g);
  }

  // A collective starts as soon as it can. What reads its results waits until
  // nothing else is left, so that the other work hides it.
  void MakeReady(size_t g) {
    if (IsCollective(graph_, groups_[g])) {
      ready_.insert(g);
      senders_.push_back(g);
      return;
    }
    NodeId latest = -1;
    for (NodeId id : groups_[g].reads) {
      const ir::Node& node = graph_[id];
      if (node.op == Op::kResult &&
          graph_[node.operands[0]].op == Op::kCollective)
        latest = std::max(latest, node.operands[0]);
    }
    if (latest < 0) return Release(g);
    receivers_[latest].push_back(g);
  }

  void Release(size_t g) {
    ready_.insert(g);
    OfferToPack(g);
    PromoteIfItFrees(g);
  }

  // The earliest ready group, which keeps temporaries short-lived, and all that
  // can share its launch. Those that free more than they store go first, such
  // as a weight's gradient, which ends an activation's life.
  std::vector<size_t> TakeBatch() {
    std::vector<size_t> batch = {*(urgent_.empty() ? ready_ : urgent_).begin()};
    if (!senders_.empty()) {
      batch[0] = senders_.front();
      senders_.pop_front();
    }
    if (pack_class_[batch[0]] != kNotPackable) {
      const std::set<size_t> all =
          std::move(packable_.extract(PackKey(batch[0])).mapped());
      batch.assign(all.begin(), all.end());
    }
    for (size_t g : batch) {
      ready_.erase(g);
      urgent_.erase(g);
      endings_[g].done = true;
    }
    return batch;
  }

  void Retire(size_t g) {
    for (NodeId id : groups_[g].reads) {
      if (--readers_left_[id] == 1 && reusable_[id]) NoteLastReader(id);
      if (HoldsUpTaker(g, id) && --awaited_[taker_[id]] == 0) {
        MakeReady(taker_[id]);
      }
    }
    for (NodeId id : groups_[g].stored) {
      if (--writers_left_[id] > 0) continue;
      for (size_t reader : readers_[id]) {
        if (--awaited_[reader] == 0) MakeReady(reader);
      }
    }
  }

  const ir::Graph& graph_;
  const std::vector<Group>& groups_;
  const std::vector<int>& pack_class_;
  std::vector<int> awaited_;
  std::vector<int> writers_left_;
  std::vector<std::vector<size_t>> readers_;
  std::vector<size_t> taker_;  // Of each base.
  std::vector<int> readers_left_;
  std::vector<bool> reusable_;  // Once the node's last reader has run.
  std::vector<Ending> endings_;
  std::set<size_t> ready_;
  std::set<size_t> urgent_;     // Some of those that are ready.
  std::deque<size_t> senders_;  // The collectives among those.
  // Those that could be, by the last collective that they read from.
  std::map<NodeId, std::vector<size_t>> receivers_;
  absl::flat_hash_map<int, std::set<size_t>> packable_;
};

}  // namespace

std::vector<std::vector<size_t>> OrderInBatches(
    const ir::Graph& graph, const std::vector<Group>& groups,
    const std::vector<int>& pack_class) {
  return Sequencer(graph, groups, pack_class).Run();
}

}  // namespace tarry::codegen
