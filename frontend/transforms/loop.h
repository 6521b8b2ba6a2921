// The one node behind every loop and branch. See ir/region.h for its meaning.

#ifndef TARRY_FRONTEND_TRANSFORMS_LOOP_H_
#define TARRY_FRONTEND_TRANSFORMS_LOOP_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "frontend/transforms/procedure.h"
#include "ir/region.h"

namespace tarry::frontend {

struct LoopForm {
  int carries = 0;
  int sliced = 0;
  bool stops = false;
  bool reverse = false;
  // The most steps, if that is known. It is the length of what is sliced and
  // stacked.
  std::optional<int64_t> bound = {};
  // How many loops of checkpoints a gradient has put around it.
  int depth = 0;
  // Whether its gradient keeps every state, whatever that takes.
  bool keeps_states = false;
  bool numbers_draws = false;
};

struct LoopSpec : LoopForm {
  std::shared_ptr<const Procedure> body;
  const ir::Region* region = nullptr;
};

// `operands` are the count, the carries and what is sliced. The body gets the
// position in place of the count, and what it captures becomes the invariants.
// With a bound of 1, nothing that the body computes runs unless its step does.
Arrays Loop(std::string_view op, const LoopForm& form, const Arrays& operands,
            const ArraysFunction& body);

// The same for a traced body, with the invariants among the operands.
Arrays MakeLoop(const std::shared_ptr<const LoopSpec>& spec,
                const Arrays& operands);

// What the procedure computes, without its gradients. If it communicates, it is
// a loop's body, and the token follows its `carries`.
ir::Graph ValuesOf(const Procedure& procedure, size_t carries = 0);

// Equal regions have one address, so that plans are found by it. They are kept
// for good, but numbers and counts are no part of them.
const ir::Region* InternRegion(ir::Region region);

// An i64 with no axes, whose value is no part of any kernel.
Array Count(int64_t value, runtime::Device& device);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_TRANSFORMS_LOOP_H_
