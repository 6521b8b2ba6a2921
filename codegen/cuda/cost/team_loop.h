#ifndef TARRY_CODEGEN_CUDA_COST_TEAM_LOOP_H_
#define TARRY_CODEGEN_CUDA_COST_TEAM_LOOP_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/kernel/serial.h"
#include "codegen/plan/target.h"

namespace tarry::codegen::cuda {

// The threads that take an item of a loop, and what each holds.
struct LoopTeam {
  // A SerialAxis::Spread. `lanes` neighbouring threads share each element's
  // terms.
  struct Layout {
    VarId var = 0;
    int64_t extent = 1;
    int64_t slots = 1;  // Elements for each thread.
    std::optional<VarId> terms = {};
    int lanes = 1;
    int64_t term_slots = 1;
  };

  // Null for what all the threads have.
  const Layout* LayoutOf(VarSet vars) const;
  // The copies of a value in each thread.
  int64_t Slots(VarSet vars) const;

  int threads = 1;
  int blocks = 1;  // If more, they are a persistent grid.
  std::vector<Layout> layouts = {};
  double seconds = 0;  // For a step.
};

// The quickest that has room.
std::optional<LoopTeam> ChooseLoopTeam(const Kernel& kernel,
                                       const SerialAxis& serial,
                                       const Target& target);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_COST_TEAM_LOOP_H_
