#ifndef TARRY_CODEGEN_FUSION_LOWER_H_
#define TARRY_CODEGEN_FUSION_LOWER_H_

#include <variant>

#include "codegen/fusion/candidate.h"
#include "codegen/kernel.h"
#include "codegen/scatter/scatter.h"
#include "codegen/schedule.h"

namespace tarry::codegen {

// A reduction this short can be written out inside another loop, so that, say,
// distances between points are never stored.
inline constexpr int64_t kMaxNestedReduction = 64;

// Writes a candidate as one normalised kernel over the domain of `anchor` (see
// Placement), or says why there is none. This is the whole test of whether a
// merge is legal. A single task on its own domain is never refused. Buffers are
// named by node id, but a patch reads its base under its own name.
std::variant<Kernel, Refusal> Lower(const Candidate& candidate,
                                    ir::NodeId anchor, bool anchor_combines);

// For a candidate that is one kScatter.
Scatter LowerScatter(const Candidate& candidate);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_LOWER_H_
