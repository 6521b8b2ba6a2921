// The body of a kLoop.

#ifndef TARRY_IR_REGION_H_
#define TARRY_IR_REGION_H_

#include <bit>
#include <cstdint>
#include <vector>

#include "ir/graph.h"

namespace tarry::ir {

// A kLoop has the attributes {the address of its region, length}, and these
// operands, of which the body gets all but the first:
//
//   count       i64 []: the most steps. The body gets its position instead,
//               which rises from 0, or with `reverse` falls from count - 1.
//   carries     Each step gives their next values.
//   sliced      [length, ...], of which a step gets the part at its position.
//   invariants
//
// Its results are the last carries, and then the body's next outputs, stacked
// as [length, ...]. If there is anything sliced or stacked, the count is at
// most the length, and what lies beyond it is unspecified.
//
// If it `stops`, the body's last output is bools, and the loop ends once all
// are false. Where they have axes, those are the first of every carry, and
// further steps change nothing in an item whose bool is false. Nothing is then
// stacked.
struct Region {
  Graph body;  // It has no scalars.
  int carries = 0;
  int sliced = 0;
  bool stops = false;
  bool reverse = false;
  // Its last carry is the token of the collectives in it.
  bool communicates = false;

  static const Region& Of(const Operation& loop) {
    return *std::bit_cast<const Region*>(loop.attrs[0]);
  }
  static int64_t LengthOf(const Operation& loop) { return loop.attrs[1]; }

  int results() const {
    return static_cast<int>(body.outputs.size()) - int{stops};
  }
  int first_invariant() const { return 1 + carries + sliced; }

  // Adds the carries that the `wanted` results depend on.
  std::vector<bool> Needed(std::vector<bool> wanted) const;
};

// Their dtypes and shapes.
std::vector<Operation> LoopResults(const Operation& loop);
bool IsValidLoop(const Graph& graph, const Node& loop);

}  // namespace tarry::ir

#endif  // TARRY_IR_REGION_H_
