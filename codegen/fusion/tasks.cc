#include "codegen/fusion/tasks.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "codegen/fusion/roots.h"
#include "codegen/kernel/cost.h"
#include "ir/check.h"
#include "ir/index.h"
#include "ir/library.h"
#include "ir/movement.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// These bound one kernel's size and arguments, and keep planning linear.
constexpr int kMaxOperandsInTask = 256;
constexpr size_t kMaxRepeats = 32;
constexpr size_t kMaxRepeatingTasks = 8;
constexpr size_t kMaxConeNodes = 64;
// With its address, and a hit in the cache.
constexpr double kInstructionsInLoad = 3;
// About what a kernel can add for each element while it waits for memory.
constexpr double kFreeInstructions = 12;

// One evaluation of a node inside a task.
struct Use {
  TaskId task;
  Index position;

  auto operator<=>(const Use&) const = default;
};

struct OpenTask {
  Task task;
  ir::IndexPool pool = {};
  int64_t points = 0;
  int operands = 0;
};

// For each node, the most library calls on one path to it.
std::vector<int> LibraryDepths(const ir::Graph& graph) {
  std::vector<int> depths(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (NodeId operand : graph[id].operands) {
      depths[id] = std::max(depths[id], depths[operand]);
    }
    depths[id] += ir::IsLibraryCall(graph[id].op) ? 1 : 0;
  }
  return depths;
}

// Walks from the outputs to the inputs, so that each node is decided when all
// its uses are known.
class Chooser {
 public:
  Chooser(const OrderedGraph& ordered, const Target& target)
      : graph_(ordered.graph),
        patches_(ordered.patches),
        target_(target),
        depths_(LibraryDepths(graph_)),
        uses_(graph_.size()) {
    tasks_.why_root = ordered.why_root;
    tasks_.is_output.resize(graph_.size());
    tasks_.writers.resize(graph_.size());
    tasks_.readers.resize(graph_.size());
    tasks_.is_base.resize(graph_.size());
  }

  Tasks Run() && {
    for (NodeId id : graph_.outputs) tasks_.is_output[id] = true;
    for (NodeId id = graph_.size(); id-- > 0;) Visit(id);
    for (auto open = open_.rbegin(); open != open_.rend(); ++open) {
      const auto id = static_cast<TaskId>(tasks_.list.size());
      tasks_.writers[open->task.root].push_back(id);
      for (NodeId read : open->task.reads) {
        TARRY_CHECK(!tasks_.is_base[read]);
        tasks_.readers[read].push_back(id);
      }
      if (open->task.patch.exists())
        tasks_.is_base[open->task.patch.base] = true;
      tasks_.list.push_back(std::move(open->task));
    }
    return std::move(tasks_);
  }

 private:
  void Visit(NodeId id) {
    std::vector<Use> uses = std::move(uses_[id]);
    std::ranges::sort(uses);
    uses.erase(std::unique(uses.begin(), uses.end()), uses.end());
    const Node& node = graph_[id];
    if (!tasks_.is_root(id) && !node.operands.empty()) {
      tasks_.why_root[id] = WhyNotInline(id, uses);
    }
    if (!tasks_.is_root(id) && node.op != Op::kInput) {
      for (Use use : uses) UseOperands(id, use);
      return;
    }
    for (Use use : uses) {
      std::vector<NodeId>& reads = open_[use.task].task.reads;
      if (reads.empty() || reads.back() != id) reads.push_back(id);
    }
    if (tasks_.is_root(id)) OpenTasks(id);
  }

  std::string_view WhyNotInline(NodeId id, const std::vector<Use>& uses) const {
    const Node& node = graph_[id];
    size_t tasks = 0;
    double evaluations = 0;
    for (size_t i = 0; i < uses.size(); ++i) {
      const OpenTask& open = open_[uses[i].task];
      if (open.pool.complexity(uses[i].position) > kMaxIndexComplexity) {
        return "reading it in place needs too much index arithmetic";
      }
      if (open.operands > kMaxOperandsInTask * (node.is_view() ? 2 : 1)) {
        return "the kernel that uses it is already as large as one may be";
      }
      if (i == 0 || uses[i].task != uses[i - 1].task) ++tasks;
      if (open.pool.vars(uses[i].position) != 0) {
        evaluations += static_cast<double>(open.points);
      }
    }
    // If a widened value is to be stored, the narrow one serves.
    const bool widens =
        node.op == Op::kCast && graph_[node.operands[0]].bytes() < node.bytes();
    if (node.is_view() || (widens && uses.size() <= kMaxRepeats)) return "";
    if (uses.size() > kMaxRepeats || tasks > kMaxRepeatingTasks) {
      return "it is used in too many places to recompute";
    }
    const double repeats = evaluations - static_cast<double>(node.size());
    if (repeats <= 0) return "";
    const Work cone = ConeWork(id);
    const double recompute =
        repeats * std::max(cone.instructions - kFreeInstructions, 0.0) /
            target_.instructions_per_second +
        static_cast<double>(cone.bytes_read * (tasks - 1)) /
            target_.bytes_per_second;
    const double pass =
        static_cast<double>(node.bytes()) / target_.bytes_per_second;
    const double store =
        pass * static_cast<double>(tasks) +
        (IsCarried(id, uses) ? 0 : target_.launch_seconds + pass);
    return recompute > store ? kCostlyToRepeat : "";
  }

  // Whether one kernel computes the whole node before a library call, and
  // another wants it soon after, as with the state of a recurrence. The first
  // can then store it with no launch of its own. For a gradient's sake it would
  // hold memory much longer.
  bool IsCarried(NodeId id, const std::vector<Use>& uses) const {
    constexpr int kMostCallsBetween = 2;
    bool before = false;
    bool after = false;
    for (const Use& use : uses) {
      const OpenTask& open = open_[use.task];
      if (depths_[open.task.value] > depths_[id]) {
        after |= depths_[open.task.value] <= depths_[id] + kMostCallsBetween;
      } else if (open.points == graph_[id].size()) {
        before = true;
      }
    }
    return depths_[id] > 0 && before && after;
  }

  // The instructions for one element of a node, and the bytes for all of them,
  // as far as the roots known so far.
  Work ConeWork(NodeId top) const {
    Work work;
    absl::flat_hash_set<NodeId> seen = {top};
    std::deque<NodeId> unread = {top};
    for (; !unread.empty() && seen.size() < kMaxConeNodes; unread.pop_front()) {
      const Node& node = graph_[unread.front()];
      if (node.op == Op::kInput || tasks_.is_root(unread.front())) {
        work.instructions += kInstructionsInLoad;
        work.bytes_read +=
            std::min(node.size(), graph_[top].size()) * itemsize(node.dtype);
        continue;
      }
      work.instructions += InstructionCost(node.op, node.dtype);
      for (NodeId operand : node.operands) {
        if (seen.insert(operand).second) unread.push_back(operand);
      }
    }
    // A cone too large to read is certainly costly.
    if (!unread.empty()) work.instructions *= 4;
    return work;
  }

  Use Open(Task task, ir::ShapeSpan domain) {
    OpenTask& open = open_.emplace_back(OpenTask{std::move(task)});
    open.points = ir::ElementCount(domain);
    return {static_cast<TaskId>(open_.size() - 1),
            open.pool.Flatten(open.pool.NewCoordinates(domain), domain)};
  }

  void OpenTasks(NodeId id) {
    const Node& node = graph_[id];
    if (HasPieces(node)) {
      Open({id, id}, {});
      int64_t start = node.shape[node.attrs[0]];
      for (size_t i = node.operands.size(); i-- > 0;) {
        const NodeId piece = node.operands[i];
        start -= graph_[piece].shape[node.attrs[0]];
        AddUse(piece, Open({piece, id, start}, graph_[piece].shape));
      }
    } else if (patches_[id].exists()) {
      OpenPatch(id);
    } else if (IsOpaque(node)) {
      const Use use = Open({id, id}, {});
      for (NodeId read : OpaqueReads(graph_, id)) AddUse(read, use);
    } else if (node.op == Op::kResult) {
      AddUse(node.operands[0], Open({id, id}, {}));
    } else if (node.op == Op::kSmallSolver) {
      OpenSolver(id);
    } else if (node.op == Op::kReduce || node.op == Op::kScan ||
               node.op == Op::kSelect) {
      AddUse(node.operands[0], Open({id, id}, graph_[node.operands[0]].shape));
    } else {
      UseOperands(id, Open({id, id}, node.shape));
    }
  }

  // It reads each element of each operand once.
  void OpenSolver(NodeId id) {
    const Node& node = graph_[id];
    const Use use = Open({id, id}, graph_[node.operands[0]].shape);
    ir::IndexPool& pool = open_[use.task].pool;
    for (const NodeId operand : node.operands) {
      const ir::Shape& shape = graph_[operand].shape;
      AddUse(operand,
             {use.task, pool.Flatten(pool.NewCoordinates(shape), shape)});
    }
  }

  void OpenPatch(NodeId id) {
    const Node& node = graph_[id];
    const NodeId values = node.operands[1];
    const bool scatters = node.op == Op::kScatter;
    const Use use = Open(
        {.value = scatters ? id : values, .root = id, .patch = patches_[id]},
        graph_[values].shape);
    AddUse(patches_[id].base, {use.task, {}});
    AddUse(values, use);
    if (scatters) UseIndices(ir::GatherOf(graph_, node), use);
  }

  // Gives the position in the gather's source.
  Index UseIndices(const Node& gather, Use use) {
    ir::IndexPool& pool = open_[use.task].pool;
    const auto coordinate = [&](int axis, Index at) {
      AddUse(gather.operands[axis + 1], {use.task, at});
      return pool.Data(open_[use.task].operands,
                       graph_[gather.operands[0]].shape[axis], pool.vars(at));
    };
    return GatherPosition(pool, graph_, gather, use.position, coordinate);
  }

  void AddUse(NodeId id, Use use) {
    uses_[id].push_back(use);
    ++open_[use.task].operands;
  }

  void UseOperands(NodeId id, Use use) {
    const Node& node = graph_[id];
    ir::IndexPool& pool = open_[use.task].pool;
    const auto add = [&](NodeId operand, Index position) {
      AddUse(operand, {use.task, position});
    };
    const auto add_region = [&](NodeId operand, ir::ShapeSpan starts) {
      add(operand,
          Locate(pool, node, graph_[operand], starts, use.position).position);
    };
    if (node.op == Op::kPad) {
      add_region(node.operands[0], node.attrs);
      add(node.operands[1], {});
    } else if (node.op == Op::kConcat) {
      ir::Shape starts(node.rank());
      for (NodeId operand : node.operands) {
        add_region(operand, starts);
        starts[node.attrs[0]] += graph_[operand].shape[node.attrs[0]];
      }
    } else if (node.op == Op::kGather) {
      add(node.operands[0], UseIndices(node, use));
    } else if (node.op == Op::kUpdate) {
      add(node.operands[0], use.position);
      add(node.operands[1],
          LocateUpdate(pool, graph_, node, use.position).position);
    } else {
      for (NodeId operand : node.operands) {
        add(operand,
            OperandPosition(pool, node, graph_[operand], use.position));
      }
    }
  }

  const ir::Graph& graph_;
  const std::vector<Patch>& patches_;
  const Target& target_;
  const std::vector<int> depths_;
  std::vector<std::vector<Use>> uses_;
  std::deque<OpenTask> open_;  // Users first.
  Tasks tasks_;
};

}  // namespace

Tasks ChooseTasks(const OrderedGraph& ordered, const Target& target) {
  return Chooser(ordered, target).Run();
}

}  // namespace tarry::codegen
