#ifndef TARRY_RUNTIME_EXECUTE_LIFETIMES_H_
#define TARRY_RUNTIME_EXECUTE_LIFETIMES_H_

#include <vector>

#include "codegen/plan/plan.h"

namespace tarry::runtime {

// The buffers that a step is the first and the last to use.
struct Turnover {
  std::vector<codegen::BufferId> first;  // No inputs.
  std::vector<codegen::BufferId> last;   // No results.
};

// One for each step. Empty if taking memory step by step would not pay: the
// plan holds little, or its steps are too short to hide the host's time.
std::vector<Turnover> TurnoversOf(const codegen::Plan& plan);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_EXECUTE_LIFETIMES_H_
