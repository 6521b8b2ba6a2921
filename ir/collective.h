// The node by which the processes of a group exchange arrays.

#ifndef TARRY_IR_COLLECTIVE_H_
#define TARRY_IR_COLLECTIVE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace tarry::ir {

// The operands of a kCollective are a token and one array for each item. Its
// results are one array for each item, and the next token. A token is a bool
// with no axes and no meaningful value. Each collective takes that of the one
// before it, so none is dropped, merged or reordered. The first takes a scalar.
//
// No array is empty or complex. The front end makes nodes of one item, and the
// compiler joins them.
struct Collective {
  enum Kind : uint8_t {
    kAllReduce,
    kAllGather,      // From [...] to [ranks, ...].
    kReduceScatter,  // From [ranks, ...] to [...].
    kAllToAll,       // Of [ranks, ...].
    kBroadcast,
    kShift,
    // It is only compared. It stands for any of those of an empty array, or
    // comes before those of a nest with keys.
    kNothing,
  };
  // A mean travels as a sum.
  enum Reduction : uint8_t { kSum, kMean, kMax, kMin };

  struct Item {
    Kind kind = kAllReduce;
    // A Reduction, the root's rank, how many ranks upwards the data moves, or
    // a checksum of keys, which is not zero.
    int64_t parameter = 0;
    bool of_gradient = false;
  };

  int64_t group = 0;
  int64_t ranks = 1;
  std::vector<Item> items = {};

  static Collective Of(const Operation& node);
  Attrs ToAttrs() const;
};

// "all_reduce (sum) of f32[2, 3]". It is equal on the ranks that agree.
std::string ItemText(const Collective::Item& item, DType dtype,
                     ShapeSpan shape);

// Whether it is a collective, or a loop that has one.
bool Communicates(const Operation& operation);

std::vector<Operation> CollectiveResults(
    const Operation& node, absl::Span<const Operation* const> operands);
bool IsValidCollective(const Graph& graph, const Node& node);

}  // namespace tarry::ir

#endif  // TARRY_IR_COLLECTIVE_H_
