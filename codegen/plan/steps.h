#ifndef TARRY_CODEGEN_PLAN_STEPS_H_
#define TARRY_CODEGEN_PLAN_STEPS_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "codegen/fusion/groups.h"
#include "codegen/plan/plan.h"

namespace tarry::codegen {

// Steps whose buffers are still names: a node's id, or, from the size of the
// graph on, a kernel's scratch space.
struct NamedSteps {
  // Step `step` could write `result` over `operand` if nothing needs that
  // later.
  struct InPlace {
    size_t step;
    BufferId result;
    BufferId operand;
    // It may check indices, and an error must not cost an input.
    bool may_fail;
  };

  std::vector<Step> steps;
  std::vector<Source> sources;
  std::vector<int64_t> scratch_bytes;
  std::vector<InPlace> in_place;
  std::vector<Takeover> takeovers;  // In the order of their steps.
};

struct StepOptions {
  bool pack = true;
  bool keep_stages = false;
};

// Emits each group, puts them in an order in which they can run, and packs
// small launches of one kernel that are ready together into one.
NamedSteps MakeSteps(const ir::Graph& graph, const std::vector<Group>& groups,
                     const Target& target, StepOptions options);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_PLAN_STEPS_H_
