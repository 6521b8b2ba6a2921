#include "codegen/fusion/groups.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "codegen/fusion/candidate.h"
#include "codegen/fusion/lower.h"
#include "codegen/fusion/roots.h"
#include "ir/check.h"
#include "ir/library.h"

namespace tarry::codegen {
namespace {

using ir::NodeId;

// These keep the search linear in the size of the graph.
constexpr size_t kMaxTasksInGroup = 32;
constexpr size_t kMaxAnchors = 3;
constexpr size_t kMaxProducersTried = 8;
constexpr size_t kMaxSiblingsTried = 4;
constexpr size_t kMaxPathSearch = 256;

// Estimates are rough, and one merge often makes way for another that saves
// more.
constexpr double kMergeTolerance = 1.1;

// Moving tasks between kernels must save at least this much, so that it ends.
constexpr double kRegroupingGain = 0.95;

// A costly producer that takes less than this share of its user's time stays
// apart. Merging could save only that much, and would force the user into a
// register tile that hides the repeats at the price of narrow accesses.
constexpr double kNegligibleShare = 0.05;

struct Scheduled {
  Kernel kernel;
  Proposal proposal;
};

// Merged tasks, named by the last that joined them.
struct TaskSet {
  std::vector<TaskId> members;
  std::optional<Scheduled> scheduled;  // Absent if it merges with nothing.
  // Greater than that of every set that it reads from.
  int depth = 0;
};

class Merger {
 public:
  Merger(const OrderedGraph& ordered, const Target& target, bool merge)
      : graph_(ordered.graph),
        target_(target),
        merge_(merge),
        tasks_(ChooseTasks(ordered, target)) {}

  Fusion Run() && {
    for (TaskId id = 0; id < std::ssize(tasks_.list); ++id) {
      AddSet(id);
      while (merge_ && sets_[id].scheduled && MergeOnce(id)) {
      }
    }
    return Finish();
  }

 private:
  std::variant<Scheduled, Refusal> Schedule(const Candidate& candidate,
                                            Domain domain) const {
    auto lowered = Lower(candidate, domain);
    if (auto* refusal = std::get_if<Refusal>(&lowered)) return *refusal;
    auto& kernel = std::get<Kernel>(lowered);
    Verdict verdict = target_.kind == Target::kCuda
                          ? ScheduleForCuda(kernel, target_)
                          : ScheduleForCpu(kernel, target_);
    if (auto* refusal = std::get_if<Refusal>(&verdict)) return *refusal;
    return Scheduled{std::move(kernel), std::get<Proposal>(std::move(verdict))};
  }

  // The reductions and scans that could set the domain, latest first.
  std::vector<NodeId> Anchors(const Candidate& candidate) const {
    std::vector<NodeId> anchors;
    for (size_t i = candidate.nodes().size(); i-- > 0;) {
      const ir::Node& node = graph_[candidate.nodes()[i]];
      const auto same_domain = [&](NodeId other) {
        return graph_[other].op == node.op &&
               graph_[other].attrs[1] == node.attrs[1] &&
               graph_[graph_[other].operands[0]].shape ==
                   graph_[node.operands[0]].shape;
      };
      if ((node.op == Op::kReduce || node.op == Op::kScan ||
           node.op == Op::kSelect) &&
          anchors.size() < kMaxAnchors &&
          std::ranges::none_of(anchors, same_domain)) {
        anchors.push_back(candidate.nodes()[i]);
      }
    }
    return anchors;
  }

  // Whether the anchor reduces the results of another reduction.
  bool MayNest(const Candidate& candidate, NodeId anchor) const {
    const int64_t points = graph_[graph_[anchor].operands[0]].size();
    return graph_[anchor].op == Op::kReduce &&
           std::ranges::any_of(candidate.nodes(), [&](NodeId id) {
             const ir::Node& node = graph_[id];
             return node.op == Op::kReduce && node.size() == points &&
                    graph_[node.operands[0]].size() / points >= kLeastNested;
           });
  }

  // The fastest kernel for the tasks, or the first reason that there is none.
  std::variant<Scheduled, Refusal> Best(std::vector<TaskId> members) const {
    const Candidate candidate(graph_, tasks_, std::move(members));
    for (const NodeId id : candidate.nodes() | std::views::reverse) {
      if (graph_[id].op == Op::kSmallSolver)
        return Schedule(candidate, {.anchor = id, .by_items = true});
    }
    std::optional<Scheduled> best;
    std::optional<Refusal> refusal;
    const auto consider = [&](Domain domain) {
      auto result = Schedule(candidate, domain);
      auto* found = std::get_if<Scheduled>(&result);
      if (found == nullptr) {
        if (!refusal) refusal = std::get<Refusal>(std::move(result));
      } else if (!best || found->proposal.seconds < best->proposal.seconds) {
        best = std::move(*found);
      }
    };
    for (NodeId anchor : Anchors(candidate)) {
      consider({anchor, /*combines=*/true});
      if (MayNest(candidate, anchor))
        consider({anchor, /*combines=*/true, /*nests=*/true});
    }
    if (!best) consider({candidate.stored().back()->value});
    if (best) return std::move(*best);
    return refusal.value_or(Refusal{});
  }

  void AddSet(TaskId id) {
    set_of_.push_back(id);
    TaskSet& set = sets_.emplace_back(TaskSet{.members = {id}});
    const ir::Node& root = graph_[tasks_.list[id].root];
    if (!IsOpaque(root) && root.op != Op::kScatter && !IsJoin(id)) {
      auto alone = Best({id});
      TARRY_CHECK(std::holds_alternative<Scheduled>(alone));
      set.scheduled = std::get<Scheduled>(std::move(alone));
    }
    for (TaskId producer : Neighbours(id, /*producers=*/true)) {
      set.depth = std::max(set.depth, sets_[producer].depth + 1);
    }
  }

  // The last writer of a concat with pieces does nothing but wait for them, so
  // that n pieces and m readers make n + m edges. A kResult only waits too.
  bool IsJoin(TaskId id) const {
    const Task& task = tasks_.list[id];
    const ir::Node& root = graph_[task.root];
    return root.op == Op::kResult || (!task.is_piece() && HasPieces(root));
  }

  // The tasks that task `id` waits for though it reads nothing of theirs, and
  // itself.
  absl::Span<const TaskId> AlsoAwaited(TaskId id) const {
    const Task& task = tasks_.list[id];
    if (task.patch.exists()) return tasks_.readers[task.patch.base];
    if (IsJoin(id)) return tasks_.writers[task.root];
    return {};
  }

  // The sets that `id` must wait for, or that must wait for it.
  std::vector<TaskId> Neighbours(TaskId id, bool producers) const {
    std::vector<TaskId> found;
    const auto add = [&](absl::Span<const TaskId> others) {
      for (TaskId other : others) {
        if (other >= std::ssize(set_of_)) break;
        if (set_of_[other] != id) found.push_back(set_of_[other]);
      }
    };
    for (TaskId member : sets_[id].members) {
      const Task& task = tasks_.list[member];
      if (producers) {
        add(AlsoAwaited(member));
      } else if (const TaskId last = tasks_.writers[task.root].back();
                 last != member) {
        add({last});
      } else {
        add(tasks_.readers[task.root]);
      }
      for (NodeId read : task.reads) {
        if (producers && tasks_.is_root(read)) {
          add({tasks_.writers[read].back()});
        } else if (!producers && tasks_.is_base[read]) {
          add({tasks_.readers[read].back()});
        }
      }
    }
    std::ranges::sort(found, std::greater{}, [this](TaskId set) {
      return std::pair(sets_[set].depth, set);
    });
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  // The latest sets that read one of the large arrays that task `id` reads.
  std::vector<TaskId> Siblings(TaskId id) const {
    const std::vector<NodeId>& reads = tasks_.list[id].reads;
    int64_t largest = 0;
    for (NodeId read : reads) largest = std::max(largest, graph_[read].size());
    std::vector<TaskId> found;
    for (NodeId read : reads) {
      if (4 * graph_[read].size() < largest) continue;
      const std::vector<TaskId>& readers = tasks_.readers[read];
      auto reader = std::ranges::lower_bound(readers, id);
      for (size_t i = 0; i < kMaxTasksInGroup && reader != readers.begin();
           ++i) {
        const TaskId set = set_of_[*--reader];
        if (set != id && found.size() < kMaxSiblingsTried &&
            std::ranges::count(found, set) == 0) {
          found.push_back(set);
        }
      }
    }
    return found;
  }

  // Whether a path through a third set may lead from `from` to `to`.
  bool HasDetour(TaskId from, TaskId to) const {
    absl::flat_hash_set<TaskId> seen;
    for (std::vector<TaskId> unread = {to}; !unread.empty();) {
      const TaskId at = unread.back();
      unread.pop_back();
      if (std::ranges::any_of(sets_[at].members, [this](TaskId member) {
            return AlsoAwaited(member).size() > kMaxPathSearch;
          })) {
        return true;
      }
      for (TaskId producer : Neighbours(at, /*producers=*/true)) {
        if (producer == from && at != to) return true;
        if (sets_[producer].depth > sets_[from].depth &&
            seen.insert(producer).second) {
          unread.push_back(producer);
        }
      }
      if (seen.size() > kMaxPathSearch) return true;
    }
    return false;
  }

  // Whether the tasks read an array of which one of them writes a part.
  bool ReadsOwnPiece(const std::vector<TaskId>& members) const {
    return std::ranges::any_of(members, [&](TaskId writer) {
      const Task& piece = tasks_.list[writer];
      return piece.is_piece() && std::ranges::any_of(members, [&](TaskId m) {
               return std::ranges::count(tasks_.list[m].reads, piece.root) > 0;
             });
    });
  }

  // A patch shares no kernel with another use of its base, and one that reads
  // its base shares none at all, so that it is done in a single pass.
  bool DisturbsPatch(const std::vector<TaskId>& members) const {
    return std::ranges::any_of(members, [&](TaskId id) {
      const Patch& patch = tasks_.list[id].patch;
      return patch.exists() && std::ranges::any_of(members, [&](TaskId other) {
               const Task& task = tasks_.list[other];
               return other != id &&
                      (patch.reads_base || task.root == patch.base ||
                       std::ranges::count(task.reads, patch.base) > 0);
             });
    });
  }

  // Merges `other` into `id`, or says why not.
  std::optional<std::string> TryMerge(TaskId id, TaskId other) {
    TaskSet& set = sets_[id];
    TaskSet& absorbed = sets_[other];
    if (!set.scheduled || !absorbed.scheduled) return "";
    std::vector<TaskId> members;
    std::ranges::merge(set.members, absorbed.members,
                       std::back_inserter(members));
    if (members.size() > kMaxTasksInGroup) {
      return "one kernel would be too large";
    }
    if (ReadsOwnPiece(members) || DisturbsPatch(members)) return "";
    if (tasks_.why_root[tasks_.list[other].root] == kCostlyToRepeat &&
        absorbed.scheduled->proposal.seconds <
            kNegligibleShare * set.scheduled->proposal.seconds) {
      return "";
    }
    if (HasDetour(other, id) || HasDetour(id, other)) {
      return "another step must run between the two";
    }
    auto merged = Best(members);
    if (auto* refusal = std::get_if<Refusal>(&merged)) return refusal->reason;
    if (std::get<Scheduled>(merged).proposal.seconds >=
        kMergeTolerance * (set.scheduled->proposal.seconds +
                           absorbed.scheduled->proposal.seconds)) {
      return "two kernels are estimated to be faster than one";
    }
    for (TaskId member : absorbed.members) set_of_[member] = id;
    set.members = std::move(members);
    set.scheduled = std::get<Scheduled>(std::move(merged));
    set.depth = std::max(set.depth, absorbed.depth);
    absorbed = {};
    DeepenUsers(id);
    return std::nullopt;
  }

  // A merge is chosen before its later users are seen, and may keep a reduction
  // from one that depends on it, as a maximum from its sum of exponentials.
  // This moves the reductions that `id` reads out of `other` and into `id`, if
  // that is faster.
  bool TakeReductions(TaskId id, TaskId other) {
    TaskSet& taker = sets_[id];
    TaskSet& giver = sets_[other];
    if (!taker.scheduled || !giver.scheduled) return false;
    const auto reads = [&](const std::vector<TaskId>& readers, TaskId writer) {
      return std::ranges::any_of(readers, [&](TaskId reader) {
        return std::ranges::count(tasks_.list[reader].reads,
                                  tasks_.list[writer].root) > 0;
      });
    };
    std::vector<TaskId> taken = taker.members;
    std::vector<TaskId> left;
    // From the last, since what a moved task reads may move with it.
    for (const TaskId member : giver.members | std::views::reverse) {
      const bool moves = graph_[tasks_.list[member].root].op == Op::kReduce &&
                         reads(taken, member) && !reads(left, member);
      (moves ? taken : left).push_back(member);
    }
    std::ranges::sort(taken);
    std::ranges::sort(left);
    if (left.empty() || taken.size() == taker.members.size() ||
        taken.size() > kMaxTasksInGroup || DisturbsPatch(taken) ||
        ReadsOwnPiece(taken) ||
        std::ranges::any_of(
            left, [&](TaskId m) { return tasks_.list[m].patch.exists(); }) ||
        HasDetour(other, id)) {
      return false;
    }
    auto grown = Best(taken);
    if (!std::holds_alternative<Scheduled>(grown)) return false;
    auto shrunk = Best(left);
    if (!std::holds_alternative<Scheduled>(shrunk) ||
        std::get<Scheduled>(grown).proposal.seconds +
                std::get<Scheduled>(shrunk).proposal.seconds >
            kRegroupingGain * (taker.scheduled->proposal.seconds +
                               giver.scheduled->proposal.seconds)) {
      return false;
    }
    for (TaskId member : taken) set_of_[member] = id;
    taker = {std::move(taken), std::get<Scheduled>(std::move(grown)),
             taker.depth};
    giver = {std::move(left), std::get<Scheduled>(std::move(shrunk)),
             giver.depth};
    DeepenUsers(id);
    return true;
  }

  void DeepenUsers(TaskId id) {
    for (std::vector<TaskId> unread = {id}; !unread.empty();) {
      const TaskId at = unread.back();
      unread.pop_back();
      for (TaskId user : Neighbours(at, /*producers=*/false)) {
        if (sets_[user].depth > sets_[at].depth) continue;
        sets_[user].depth = sets_[at].depth + 1;
        unread.push_back(user);
      }
    }
  }

  bool MergeOnce(TaskId id) {
    std::vector<TaskId> others = Neighbours(id, /*producers=*/true);
    others.resize(std::min(others.size(), kMaxProducersTried));
    const size_t producers = others.size();
    for (TaskId sibling : Siblings(id)) {
      if (std::ranges::count(others, sibling) == 0) others.push_back(sibling);
    }
    for (size_t i = 0; i < others.size(); ++i) {
      const std::optional<std::string> reason = TryMerge(id, others[i]);
      if (!reason) return true;
      if (i >= producers || reason->empty()) continue;
      if (TakeReductions(id, others[i])) return true;
      for (TaskId member : sets_[id].members) {
        for (NodeId read : tasks_.list[member].reads) {
          const std::vector<TaskId>& writers = tasks_.writers[read];
          if (writers.size() == 1 && set_of_[writers[0]] == others[i]) {
            reasons_[read] = *reason;
          }
        }
      }
    }
    return false;
  }

  Group MakeGroup(TaskSet& set) const {
    const Candidate candidate(graph_, tasks_, set.members);
    if (!set.scheduled) return OpaqueGroup(candidate, target_);
    return KernelGroup(candidate, std::move(set.scheduled->kernel),
                       std::move(set.scheduled->proposal));
  }

  Fusion Finish() {
    Fusion fusion;
    std::vector<bool> read(graph_.size());
    for (TaskSet& set : sets_) {
      if (set.members.empty() || IsJoin(set.members[0])) continue;
      fusion.groups.push_back(MakeGroup(set));
      for (NodeId id : fusion.groups.back().reads) read[id] = true;
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!read[id] || !tasks_.is_root(id)) continue;
      const auto refused = reasons_.find(id);
      fusion.boundaries.push_back({id, refused == reasons_.end()
                                           ? std::string(tasks_.why_root[id])
                                           : refused->second});
    }
    return fusion;
  }

  const ir::Graph& graph_;
  const Target& target_;
  bool merge_;
  Tasks tasks_;
  std::vector<TaskSet> sets_;
  std::vector<TaskId> set_of_;
  absl::flat_hash_map<NodeId, std::string> reasons_;
};

}  // namespace

Fusion Fuse(ir::Graph graph, const Target& target, bool merge) {
  OrderedGraph ordered = OrderOverwrites(std::move(graph), target, merge);
  Fusion fusion = Merger(ordered, target, merge).Run();
  fusion.graph = std::move(ordered.graph);
  return fusion;
}

}  // namespace tarry::codegen
