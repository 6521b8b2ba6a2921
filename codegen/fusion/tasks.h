// The first half of fusion: which nodes are computed once, and which are
// recomputed by each user.
//
// A node that is computed once is a root. Its task is to compute it from inputs
// and other roots, with everything between them inlined. Outputs, reductions,
// scans and library operands are roots; so is a node whose repetition would
// take longer than a trip through memory. The second half, in groups.h, merges
// tasks so that most roots never reach memory after all.

#ifndef TARRY_CODEGEN_FUSION_TASKS_H_
#define TARRY_CODEGEN_FUSION_TASKS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "codegen/fusion/overwrites.h"
#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

using TaskId = int32_t;

// An index with more atoms than this costs more than a copy, and nesting makes
// its text grow exponentially.
inline constexpr int64_t kMaxIndexComplexity = 96;

inline constexpr std::string_view kCostlyToRepeat =
    "recomputing it costs more than storing it";

struct Task {
  // What is computed, and the root whose buffer it goes to. They differ for a
  // concat of many operands, each of which is written in place by its own task,
  // `start` elements along the axis. They also differ for an
  // update that is a patch.
  ir::NodeId value = 0;
  ir::NodeId root = 0;
  int64_t start = 0;
  // The inputs and roots that it reads, each once, a patch's base included.
  std::vector<ir::NodeId> reads = {};
  Patch patch = {};

  bool is_piece() const { return value != root; }
};

struct Tasks {
  std::vector<Task> list =
      {};  // A task comes after those whose roots it reads.

  // For each node:
  std::vector<std::string_view> why_root;  // Empty if it is not one.
  std::vector<bool> is_output = {};
  std::vector<std::vector<TaskId>> writers = {};
  std::vector<std::vector<TaskId>> readers = {};
  // Whether its last reader is a patch that takes its buffer, and so must wait
  // for the other readers.
  std::vector<bool> is_base = {};

  bool is_root(ir::NodeId id) const { return !why_root[id].empty(); }
};

Tasks ChooseTasks(const OrderedGraph& ordered, const Target& target);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_TASKS_H_
