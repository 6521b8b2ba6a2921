#ifndef TARRY_RUNTIME_EXECUTE_LOADED_PLAN_H_
#define TARRY_RUNTIME_EXECUTE_LOADED_PLAN_H_

#include <cstdint>
#include <vector>

#include "codegen/plan/plan.h"
#include "runtime/device/step.h"
#include "runtime/execute/kernel_cache.h"
#include "runtime/execute/step_order.h"

namespace tarry::runtime {

// A plan's steps with their kernels and routines, and what their words refer
// to.
class LoadedPlan {
 public:
  LoadedPlan(const ir::Graph& graph, const codegen::Plan& plan, Device& device,
             Caches caches);

  std::vector<LoadedStep> steps;
  std::vector<codegen::Argument>
      arguments;                      // Of all the steps, as WordOf takes them.
  std::vector<Footprint> footprints;  // Empty if steps are not recorded.
  std::vector<int32_t> flag_sets;     // Those that some kernel has a flag for.
  ir::PositionSet raised_flags;  // Among those, the ones that kernels write.
  std::vector<int32_t> sending_sets;  // Those of the steps that communicate.
  size_t first_overwrite = 0;         // Among `steps`.
  int64_t arena_bytes;                // With the libraries' workspaces.
  // For each buffer, whether a library was promised the pool's alignment.
  std::vector<bool> strictly_aligned;
  int64_t launches = 0;
  int64_t library_calls = 0;
  bool needs_kernel_counters = false;

 private:
  void AddArguments(const codegen::Launch& launch, const ir::Graph& graph);
  void AddArguments(const codegen::LibraryCall& call, const Routine& routine);
  int32_t FlagOf(int32_t set);
  Footprint FootprintOf(const LoadedStep& step,
                        const codegen::Plan& plan) const;

  const int64_t first_workspace_;  // In the arena, after the temporaries.
  int64_t next_workspace_;
};

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_EXECUTE_LOADED_PLAN_H_
