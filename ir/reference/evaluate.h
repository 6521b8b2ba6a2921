// The reference evaluator runs a graph as written, one node at a time, on the
// host. It says what every back end must compute, so it prefers being plainly
// right to being fast, and shares no code with codegen/. Float functions, sums
// and products are computed in a wider type and then rounded.

#ifndef TARRY_IR_REFERENCE_EVALUATE_H_
#define TARRY_IR_REFERENCE_EVALUATE_H_

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "ir/graph.h"

namespace tarry::ir::reference {

struct Outcome {
  // A byte for each Fault that a gather or a scatter met.
  uint32_t faults = 0;
  std::vector<std::pair<NodeId, uint32_t>> failed = {};  // Those that met any.
};

// Computes a kSolver, a kFourier or a kCollective, for which a library is the
// reference. It gets the addresses of the operands and then of the results, and
// the faults that have spoiled the operands. It returns any that it brings in.
using Library =
    std::function<uint32_t(const Graph& graph, const Node& node,
                           absl::Span<void* const> arrays, uint32_t spoiled)>;

// `inputs`, `scalars` and `outputs` follow the graph's lists of the same names.
// Buffers are row-major and need no alignment. Outputs are written after every
// input has been read, so they may share memory with inputs. The graph must
// pass Verify. `spoiled` is empty, or has the faults that each input came with.
Outcome Evaluate(const Graph& graph, absl::Span<const void* const> inputs,
                 absl::Span<const Literal> scalars,
                 absl::Span<void* const> outputs,
                 const Library& library = nullptr,
                 absl::Span<const uint32_t> spoiled = {});

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_EVALUATE_H_
