#include "runtime/lazy/retention.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/device/backend.h"
#include "runtime/device/device.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/os/fork.h"

namespace tarry::runtime {
namespace {

// More than a large model's step, and little enough to compile in seconds.
constexpr int kMostOperations = 4096;

// Buffers that only a pending graph keeps. A few, however large, are the
// operands of one expression; many are a loop that accumulates.
constexpr float kMostRetainedBytes = 1 << 30;
constexpr int kMostRetainedBuffers = 8;

// A summary's operand is this many times as large, and at least this large.
constexpr int64_t kSummaryFactor = 4;
constexpr int64_t kLeastSummarisedBytes = 16 << 10;
constexpr int64_t kBytesBetweenCensuses = 128 << 20;

// After an exact count of n nodes, the next comes n / kRecountDivisor levels
// deeper. That spreads its cost, and the cap bounds the overshoot.
constexpr int kRecountDivisor = 16;
constexpr int kMostLevelsUncounted = 64;

// Storing this much does no harm, whatever the size of the graph's own buffers.
constexpr int64_t kSmallBytes = 1 << 20;

// The evaluation that would compute a node for the third time stores it.
constexpr int kRepeats = 2;

// An array larger than the evaluation's buffers may be a broadcast that was
// never meant to exist. It needs more evidence, and must leave room.
constexpr int kRepeatsForLargeState = 8;
constexpr int kLargeStateShareDivisor = 8;

// In ir::OpInfo::cost's units. Anything cheaper than two reads is as quick to
// compute again as to load.
constexpr int kReadCost = 8;
constexpr int kCostWorthStoring = 2 * kReadCost;

bool HasValue(const Walk::Entry& entry) {
  return !ir::HasResults(entry.operation().op);
}

int OwnCost(const Walk::Entry& entry) {
  const ir::Op op = entry.operation().op;
  if (entry.stored) return kReadCost;
  if (entry.is_leaf() || entry.operation().is_view()) return 0;
  if (op == ir::Op::kPad || op == ir::Op::kConcat) return 1;
  const ir::OpInfo& info = ir::Info(op);
  return info.elementwise ? std::max(info.cost, 1) : kCostWorthStoring;
}

int64_t LargestBuffer(const Walk& walk) {
  int64_t largest = kSmallBytes;
  for (const Walk::Entry& entry : walk.entries()) {
    if (entry.stored || entry.claimed) {
      largest = std::max(largest, entry.operation().bytes());
    }
  }
  return largest;
}

struct Census {
  Backlog backlog;
  bool retains_too_much = false;
};

Census Count(const Walk& walk) {
  Backlog backlog;
  float retained_bytes = 0;
  int retained_buffers = 0;
  std::vector<int32_t> depths(walk.size());
  for (ir::NodeId id = 0; id < walk.size(); ++id) {
    const Walk::Entry& entry = walk[id];
    if (entry.stored) {
      const auto bytes = static_cast<float>(entry.operation().bytes());
      backlog.stored_bytes += bytes;
      if (!entry.held) {
        retained_bytes += bytes;
        ++retained_buffers;
      }
    }
    if (entry.is_leaf()) continue;
    ++backlog.operations;
    for (ir::NodeId operand : walk.operands(entry)) {
      depths[id] = std::max(depths[id], depths[operand] + 1);
    }
  }
  backlog.depth = depths.back();
  backlog.recount_depth =
      backlog.depth +
      std::min(walk.size() / kRecountDivisor, kMostLevelsUncounted);
  return {backlog, retained_bytes > kMostRetainedBytes &&
                       retained_buffers > kMostRetainedBuffers};
}

// Goes down from the held nodes, and stops at those that `may_store` takes.
// Returns how many operations it passed through, which stay pending.
int FindCut(const Walk& walk,
            absl::FunctionRef<bool(const ir::Operation&)> may_store,
            std::vector<NodeRef>& cut) {
  cut.clear();
  int passed = 0;
  std::vector<bool> reached(walk.size());
  for (ir::NodeId id = walk.size() - 1; id >= 0; --id) {
    const Walk::Entry& entry = walk[id];
    if (entry.is_leaf() || !(entry.held || reached[id])) continue;
    if (id != walk.size() - 1 && HasValue(entry) &&
        may_store(entry.operation())) {
      cut.push_back(NodeRef::Share(entry.node));
      continue;
    }
    ++passed;
    for (ir::NodeId operand : walk.operands(entry)) reached[operand] = true;
  }
  std::reverse(cut.begin(), cut.end());
  return passed;
}

// The smallest nodes whose storing removes most of the graph, so that a limit
// met in the middle of an expression stores a loop's state, and not a view or a
// broadcast of it.
std::vector<NodeRef> ChooseCut(const Walk& walk) {
  constexpr int kLimitGrowth = 4;
  int64_t largest_node = 0;
  for (const Walk::Entry& entry : walk.entries()) {
    largest_node = std::max(largest_node, entry.operation().bytes());
  }
  std::vector<NodeRef> cut;
  for (int64_t limit = LargestBuffer(walk);; limit *= kLimitGrowth) {
    const auto fits = [limit](const ir::Operation& operation) {
      return !operation.is_view() && operation.bytes() <= limit;
    };
    if (FindCut(walk, fits, cut) <= kMostOperations / 2) return cut;
    if (limit >= largest_node) break;
  }
  FindCut(walk, [](const ir::Operation&) { return true; }, cut);
  return cut;
}

struct Summaries {
  struct Entry {
    std::thread::id thread;
    uint64_t order;
  };

  ForkSafeMutex mutex;
  absl::flat_hash_map<Node*, Entry> entries;  // They hold no count.
  uint64_t listed = 0;
};

Summaries& GetSummaries() {
  static auto* const summaries = new Summaries;
  return *summaries;
}

constinit thread_local int64_t bytes_since_census = 0;

// Those of this thread that are still pending, the oldest first.
std::vector<NodeRef> PendingSummaries() {
  std::map<uint64_t, NodeRef> found;
  Summaries& summaries = GetSummaries();
  {
    const std::lock_guard lock(summaries.mutex);
    absl::erase_if(summaries.entries,
                   [](const auto& entry) { return entry.first->stored(); });
    for (const auto& [node, entry] : summaries.entries) {
      if (entry.thread == std::this_thread::get_id() && node->TryRef()) {
        found[entry.order] = NodeRef::Adopt(node);
      }
    }
  }
  std::vector<NodeRef> nodes;
  nodes.reserve(found.size());
  for (auto& [order, node] : found) nodes.push_back(std::move(node));
  return nodes;
}

void StoreSummariesIfTooLarge() {
  const std::vector<NodeRef> summaries = PendingSummaries();
  if (std::ssize(summaries) <= kMostRetainedBuffers) return;
  std::vector<Node*> roots;
  roots.reserve(summaries.size());
  for (const NodeRef& node : summaries) roots.push_back(node.get());
  {
    const Walk walk(roots, Walk::Purpose::kInspect);
    if (!Count(walk).retains_too_much) return;
    std::vector<bool> retains(walk.size());
    for (ir::NodeId id = 0; id < walk.size(); ++id) {
      retains[id] = walk[id].stored && !walk[id].held;
      for (const ir::NodeId operand : walk.operands(walk[id])) {
        retains[id] = retains[id] || retains[operand];
      }
    }
    roots.clear();
    for (const ir::NodeId id : walk.outputs()) {
      if (retains[id]) roots.push_back(walk[id].node);
    }
  }
  Evaluate(roots);
}

}  // namespace

void NoteStored(int64_t bytes) { bytes_since_census += bytes; }

void ListIfSummary(Node& node, absl::Span<Node* const> operands) {
  if (node.backlog().stored_bytes < kLeastSummarisedBytes ||
      node.needs_placeholder() || ir::HasResults(node.operation().op))
    return;
  const int64_t least = std::max<int64_t>(
      kLeastSummarisedBytes, kSummaryFactor * node.operation().bytes());
  if (std::ranges::none_of(operands, [&](const Node* x) {
        return ir::HasResults(x->operation().op)
                   ? x->backlog().stored_bytes >= static_cast<float>(least)
                   : x->operation().bytes() >= least;
      }))
    return;
  // Before the node is listed, since its caller has yet to finish it.
  if (bytes_since_census > kBytesBetweenCensuses) {
    bytes_since_census = 0;
    StoreSummariesIfTooLarge();
  }
  node.set(Node::kListed);
  Summaries& summaries = GetSummaries();
  const std::lock_guard lock(summaries.mutex);
  summaries.entries[&node] = {std::this_thread::get_id(), summaries.listed++};
}

void Unlist(Node& node) {
  Summaries& summaries = GetSummaries();
  const std::lock_guard lock(summaries.mutex);
  summaries.entries.erase(&node);
}

void BoundBacklog(Node& node) {
  const Backlog& bound = node.backlog();
  const bool may_be_too_large = bound.operations > kMostOperations ||
                                (bound.stored_bytes > kMostRetainedBytes &&
                                 bound.operations >= kMostRetainedBuffers);
  if (!may_be_too_large || bound.depth < bound.recount_depth ||
      node.needs_placeholder()) {
    return;
  }
  std::vector<NodeRef> cut;
  {
    const Walk walk({&node}, Walk::Purpose::kInspect);
    const Census census = Count(walk);
    node.set_backlog(census.backlog);
    if (census.backlog.operations <= kMostOperations &&
        !census.retains_too_much)
      return;
    cut = ChooseCut(walk);
  }
  std::vector<Node*> roots;
  for (const NodeRef& root : cut) roots.push_back(root.get());
  Evaluate(roots);
  node.set_backlog(Count(Walk({&node}, Walk::Purpose::kInspect)).backlog);
}

void AddRecomputedNodes(const Walk& walk, Walk::Ids& outputs) {
  const auto times = [](const Walk::Entry& entry) {
    return entry.is_leaf() ? 0 : entry.node->times_computed();
  };
  if (std::none_of(
          walk.entries().begin(), walk.entries().end(),
          [&](const auto& entry) { return times(entry) >= kRepeats; })) {
    return;
  }
  const int64_t largest_buffer = LargestBuffer(walk);
  const int64_t largest_state =
      walk[0].node->device().memory_bytes() / kLargeStateShareDivisor;

  struct History {
    // The most times that it, or a part that only it keeps, was computed. More
    // than its own count means a state that grows by a step each evaluation.
    int age = 0;
    int cost = 0;  // Of one element, up to kCostWorthStoring.
  };
  std::vector<History> histories(walk.size());
  for (ir::NodeId id = 0; id < walk.size(); ++id) {
    const Walk::Entry& entry = walk[id];
    History history = {times(entry), OwnCost(entry)};
    for (ir::NodeId operand : walk.operands(entry)) {
      if (!walk[operand].held) {
        history.age = std::max(history.age, histories[operand].age);
      }
      history.cost =
          std::min(history.cost + histories[operand].cost, kCostWorthStoring);
    }
    bool store = entry.claimed;
    if (!store && entry.held && !entry.is_leaf() && HasValue(entry)) {
      const int64_t bytes = entry.operation().bytes();
      const int growth = history.age - times(entry);
      store = bytes <= largest_buffer
                  ? growth >= kRepeats || (times(entry) >= kRepeats &&
                                           history.cost >= kCostWorthStoring)
                  : growth >= kRepeatsForLargeState && bytes <= largest_state;
      if (store) outputs.push_back(id);
    }
    histories[id] = store ? History{0, kReadCost} : history;
  }
}

void StoreWhenComputed(Node& node) {
  while (node.times_computed() < kRepeats) node.NoteComputed();
}

void StoreConstants(absl::Span<Node* const> outputs) {
  std::vector<NodeRef> constants;
  {
    const Walk walk(outputs, Walk::Purpose::kInspect);
    int64_t largest = kSmallBytes;
    std::vector<int> costs(walk.size());
    std::vector<bool> wanted(walk.size());
    // What a captured graph would compute has no value outside it.
    const bool captured = CurrentStream(outputs[0]->device()).CaptureId() != 0;
    std::vector<bool> varies(walk.size());
    for (ir::NodeId id = 0; id < walk.size(); ++id) {
      const Walk::Entry& entry = walk[id];
      if (entry.is_input()) {
        largest = std::max(largest, entry.operation().bytes());
      }
      // Even a cast of stored data is worth it: libraries fuse no operand.
      costs[id] = entry.stored ? kCostWorthStoring - 1 : OwnCost(entry);
      varies[id] =
          entry.node->needs_placeholder() || entry.node->reads_shared() ||
          (captured && entry.stored && !entry.node->buffer().constant());
      for (ir::NodeId operand : walk.operands(entry)) {
        varies[id] = varies[id] || varies[operand];
        costs[id] = std::min(costs[id] + costs[operand], kCostWorthStoring);
      }
    }
    for (ir::NodeId id : walk.outputs()) wanted[id] = true;
    for (ir::NodeId id = walk.size() - 1; id >= 0; --id) {
      const Walk::Entry& entry = walk[id];
      if (!wanted[id] || entry.is_leaf()) continue;
      // A larger one may be a broadcast that was never meant to exist.
      if (!varies[id] && !entry.operation().is_view() && HasValue(entry) &&
          costs[id] == kCostWorthStoring &&
          (entry.held || entry.operation().bytes() <= largest)) {
        constants.push_back(NodeRef::Share(entry.node));
        continue;
      }
      for (ir::NodeId operand : walk.operands(entry)) wanted[operand] = true;
    }
  }
  std::vector<Node*> roots;
  for (const NodeRef& constant : constants) roots.push_back(constant.get());
  Evaluate(roots);
}

}  // namespace tarry::runtime
