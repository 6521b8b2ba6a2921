#ifndef TARRY_CODEGEN_FUSION_LOWER_H_
#define TARRY_CODEGEN_FUSION_LOWER_H_

#include <cstdint>
#include <optional>
#include <variant>

#include "absl/functional/function_ref.h"
#include "codegen/fusion/candidate.h"
#include "codegen/kernel/kernel.h"
#include "codegen/kernel/schedule.h"
#include "codegen/scatter/scatter.h"

namespace tarry::codegen {

// A reduction that does not lie along the domain is written out, up to this
// many elements. From kLeastNested on it may get a nested axis instead.
inline constexpr int64_t kMaxUnrolledReduction = 64;
inline constexpr int64_t kLeastNested = 4;

struct Domain {
  ir::NodeId anchor = 0;
  // Whether the axes are those of the anchor's operand, with the combined ones
  // as columns. Otherwise there is a row for each of the anchor's own elements.
  bool combines = false;
  bool nests = false;
  // The anchor is a kSmallSolver. There is a row for each of its matrices,
  // whose body has that item's share of every array, element by element.
  bool by_items = false;
};

// Writes a candidate as one normalised kernel over the domain (see Placement),
// or says why there is none. This is the whole test of whether a merge is
// legal. A single task on its own domain is never refused. Buffers are named by
// node id, but a patch reads its base under its own name.
std::variant<Kernel, Refusal> Lower(const Candidate& candidate, Domain domain);

// Unwinds a lowering.
struct Refused {
  const char* reason;
};

// Writes elements of a graph's nodes into a kernel that has no columns, with
// all that they need written out. `use` gets the kernel, and a function that
// lowers an element. `intercept` may give any element itself, and must give
// those of inputs. Both may throw Refused.
using ElementLowering = absl::FunctionRef<ValueId(ir::NodeId, Index)>;
using Interception =
    absl::FunctionRef<std::optional<ValueId>(ir::NodeId, Index)>;
std::variant<Kernel, Refusal> LowerElements(
    const ir::Graph& graph, Interception intercept,
    absl::FunctionRef<void(Kernel&, ElementLowering)> use);

// For a candidate that is one scatter.
Scatter LowerScatter(const Candidate& candidate);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_LOWER_H_
