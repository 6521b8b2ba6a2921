#ifndef TARRY_CODEGEN_FUSION_LOOPS_BODY_H_
#define TARRY_CODEGEN_FUSION_LOOPS_BODY_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "codegen/kernel/schedule.h"
#include "ir/region.h"

namespace tarry::codegen {

// A loop as one plan needs it.
struct LoopBody {
  const ir::Graph& outer;
  ir::NodeId id;
  const ir::Node& loop;
  const ir::Region& region;
  // The region's body, with real dtypes. It has all the inputs, but as outputs
  // only those of the `needed` results, and any that stops the loop.
  ir::Graph graph;
  std::vector<int> needed = {};
  // For each of the loop's results, its kResult, or -1 if nothing reads it.
  std::vector<ir::NodeId> stored = {};
};

// The loop as one kernel of each form. `graph` is the body's, with no opaque
// node. Items are the first axes of each array if `leading`, and otherwise the
// last.
using Lowered = std::variant<Kernel, Refusal>;
Lowered LowerForThreads(const LoopBody& body, const ir::Graph& graph,
                        int64_t items, bool leading);
Lowered LowerForTeams(const LoopBody& body, const ir::Graph& graph,
                      int64_t items);
Lowered LowerAsStencil(const LoopBody& body, const ir::Graph& graph);

// The loop as a RepeatedPlan, which is yet to be compiled.
LibraryCall RepeatingCall(const LoopBody& body);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_LOOPS_BODY_H_
