#include "codegen/fusion/groups.h"

#include <algorithm>
#include <iterator>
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

// A costly producer that takes less than this share of its user's time stays
// apart. Merging could save only that much, and would force the user into a
// register tile that hides the repeats at the price of narrow accesses.
constexpr double kNegligibleShare = 0.05;

struct Scheduled {
  Kernel kernel;
  Proposal proposal;
};

// A set of merged tasks, named by its last one.
struct Cluster {
  std::vector<TaskId> members;
  std::optional<Scheduled> scheduled;  // Absent if it merges with nothing.
  // Greater than that of every cluster that it reads from.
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
      AddCluster(id);
      while (merge_ && clusters_[id].scheduled && MergeOnce(id)) {
      }
    }
    return Finish();
  }

 private:
  std::variant<Scheduled, Refusal> Schedule(const Candidate& candidate,
                                            NodeId anchor,
                                            bool combines) const {
    auto lowered = Lower(candidate, anchor, combines);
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
      if ((node.op == Op::kReduce || node.op == Op::kScan) &&
          anchors.size() < kMaxAnchors &&
          std::ranges::none_of(anchors, same_domain)) {
        anchors.push_back(candidate.nodes()[i]);
      }
    }
    return anchors;
  }

  // The fastest kernel for the tasks, or the first reason that there is none.
  std::variant<Scheduled, Refusal> Best(std::vector<TaskId> members) const {
    const Candidate candidate(graph_, tasks_, std::move(members));
    std::optional<Scheduled> best;
    std::optional<Refusal> refusal;
    const auto consider = [&](NodeId anchor, bool combines) {
      auto result = Schedule(candidate, anchor, combines);
      auto* found = std::get_if<Scheduled>(&result);
      if (found == nullptr) {
        if (!refusal) refusal = std::get<Refusal>(std::move(result));
      } else if (!best || found->proposal.seconds < best->proposal.seconds) {
        best = std::move(*found);
      }
    };
    for (NodeId anchor : Anchors(candidate)) consider(anchor, true);
    if (!best) consider(candidate.stored().back()->value, false);
    if (best) return std::move(*best);
    return refusal.value_or(Refusal{});
  }

  void AddCluster(TaskId id) {
    cluster_of_.push_back(id);
    Cluster& cluster = clusters_.emplace_back(Cluster{.members = {id}});
    const ir::Node& root = graph_[tasks_.list[id].root];
    if (IsSort(root)) {
      JoinTwinSort(id);
    } else if (!ir::IsLibraryCall(root.op) && root.op != Op::kScatter &&
               !IsJoin(id)) {
      auto alone = Best({id});
      TARRY_CHECK(std::holds_alternative<Scheduled>(alone));
      cluster.scheduled = std::get<Scheduled>(std::move(alone));
    }
    for (TaskId producer : Neighbours(id, /*producers=*/true)) {
      cluster.depth = std::max(cluster.depth, clusters_[producer].depth + 1);
    }
  }

  // The last writer of a concat with pieces does nothing but wait for them, so
  // that n pieces and m readers make n + m edges.
  bool IsJoin(TaskId id) const {
    const Task& task = tasks_.list[id];
    return !task.is_piece() && HasPieces(graph_[task.root]);
  }

  // The tasks that task `id` waits for though it reads nothing of theirs, and
  // itself.
  absl::Span<const TaskId> AlsoAwaited(TaskId id) const {
    const Task& task = tasks_.list[id];
    if (task.patch.exists()) return tasks_.readers[task.patch.base];
    if (IsJoin(id)) return tasks_.writers[task.root];
    return {};
  }

  // A kSort and a kArgSort of the same operand are one sort.
  void JoinTwinSort(TaskId id) {
    ir::Node key = graph_[tasks_.list[id].root];
    key.op = Op::kSort;
    key.dtype = graph_[key.operands[0]].dtype;
    const auto [twin, first] = sorts_.try_emplace(key, id);
    if (first) return;
    clusters_[id].members = {twin->second, id};
    clusters_[twin->second] = {};
    cluster_of_[twin->second] = id;
  }

  // The clusters that `id` must wait for, or that must wait for it.
  std::vector<TaskId> Neighbours(TaskId id, bool producers) const {
    std::vector<TaskId> found;
    const auto add = [&](absl::Span<const TaskId> others) {
      for (TaskId other : others) {
        if (other >= std::ssize(cluster_of_)) break;
        if (cluster_of_[other] != id) found.push_back(cluster_of_[other]);
      }
    };
    for (TaskId member : clusters_[id].members) {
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
    std::ranges::sort(found, std::greater{}, [this](TaskId cluster) {
      return std::pair(clusters_[cluster].depth, cluster);
    });
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  // The latest clusters that read one of the large arrays that task `id` reads.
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
        const TaskId cluster = cluster_of_[*--reader];
        if (cluster != id && found.size() < kMaxSiblingsTried &&
            std::ranges::count(found, cluster) == 0) {
          found.push_back(cluster);
        }
      }
    }
    return found;
  }

  // Whether a path through a third cluster may lead from `from` to `to`.
  bool HasDetour(TaskId from, TaskId to) const {
    absl::flat_hash_set<TaskId> seen;
    for (std::vector<TaskId> unread = {to}; !unread.empty();) {
      const TaskId at = unread.back();
      unread.pop_back();
      if (std::ranges::any_of(clusters_[at].members, [this](TaskId member) {
            return AlsoAwaited(member).size() > kMaxPathSearch;
          })) {
        return true;
      }
      for (TaskId producer : Neighbours(at, /*producers=*/true)) {
        if (producer == from && at != to) return true;
        if (clusters_[producer].depth > clusters_[from].depth &&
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
    Cluster& cluster = clusters_[id];
    Cluster& absorbed = clusters_[other];
    if (!cluster.scheduled || !absorbed.scheduled) return "";
    std::vector<TaskId> members;
    std::ranges::merge(cluster.members, absorbed.members,
                       std::back_inserter(members));
    if (members.size() > kMaxTasksInGroup) {
      return "one kernel would be too large";
    }
    if (ReadsOwnPiece(members) || DisturbsPatch(members)) return "";
    if (tasks_.why_root[tasks_.list[other].root] == kCostlyToRepeat &&
        absorbed.scheduled->proposal.seconds <
            kNegligibleShare * cluster.scheduled->proposal.seconds) {
      return "";
    }
    if (HasDetour(other, id) || HasDetour(id, other)) {
      return "another step must run between the two";
    }
    auto merged = Best(members);
    if (auto* refusal = std::get_if<Refusal>(&merged)) return refusal->reason;
    if (std::get<Scheduled>(merged).proposal.seconds >=
        kMergeTolerance * (cluster.scheduled->proposal.seconds +
                           absorbed.scheduled->proposal.seconds)) {
      return "two kernels are estimated to be faster than one";
    }
    for (TaskId member : absorbed.members) cluster_of_[member] = id;
    cluster.members = std::move(members);
    cluster.scheduled = std::get<Scheduled>(std::move(merged));
    cluster.depth = std::max(cluster.depth, absorbed.depth);
    absorbed = {};
    DeepenUsers(id);
    return std::nullopt;
  }

  void DeepenUsers(TaskId id) {
    for (std::vector<TaskId> unread = {id}; !unread.empty();) {
      const TaskId at = unread.back();
      unread.pop_back();
      for (TaskId user : Neighbours(at, /*producers=*/false)) {
        if (clusters_[user].depth > clusters_[at].depth) continue;
        clusters_[user].depth = clusters_[at].depth + 1;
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
      for (TaskId member : clusters_[id].members) {
        for (NodeId read : tasks_.list[member].reads) {
          const std::vector<TaskId>& writers = tasks_.writers[read];
          if (writers.size() == 1 && cluster_of_[writers[0]] == others[i]) {
            reasons_[read] = *reason;
          }
        }
      }
    }
    return false;
  }

  Group MakeGroup(Cluster& cluster) const {
    const Candidate candidate(graph_, tasks_, cluster.members);
    if (!cluster.scheduled) return OpaqueGroup(candidate, target_);
    return KernelGroup(candidate, std::move(cluster.scheduled->kernel),
                       std::move(cluster.scheduled->proposal));
  }

  Fusion Finish() {
    Fusion fusion;
    std::vector<bool> read(graph_.size());
    for (Cluster& cluster : clusters_) {
      if (cluster.members.empty() || IsJoin(cluster.members[0])) continue;
      fusion.groups.push_back(MakeGroup(cluster));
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
  std::vector<Cluster> clusters_;
  std::vector<TaskId> cluster_of_;
  absl::flat_hash_map<NodeId, std::string> reasons_;
  absl::flat_hash_map<ir::Node, TaskId> sorts_;
};

}  // namespace

Fusion Fuse(ir::Graph graph, const Target& target, bool merge) {
  OrderedGraph ordered = OrderOverwrites(std::move(graph), target, merge);
  Fusion fusion = Merger(ordered, target, merge).Run();
  fusion.graph = std::move(ordered.graph);
  return fusion;
}

}  // namespace tarry::codegen
