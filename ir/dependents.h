// Which of a graph's outputs are computed from each of its nodes.

#ifndef TARRY_IR_DEPENDENTS_H_
#define TARRY_IR_DEPENDENTS_H_

#include <cstdint>
#include <vector>

#include "ir/graph.h"

namespace tarry::ir {

// Positions in a list, such as Graph::outputs.
class PositionSet {
 public:
  bool Has(size_t output) const {
    return output / 64 < words_.size() &&
           (words_[output / 64] >> output % 64 & 1) != 0;
  }
  void Add(size_t output);
  void Add(const PositionSet& other);
  bool Meets(const PositionSet& other) const;
  bool Covers(const PositionSet& other) const;

  auto operator<=>(const PositionSet&) const = default;

 private:
  std::vector<uint64_t> words_;
};

// Only inputs, gathers and scatters are told of, since it is they that bring in
// an index error.
struct Dependents {
  std::vector<PositionSet> sets;  // No two are the same.
  std::vector<int32_t> set_of;    // For each node; -1 if it is of another kind.
};

Dependents FindDependents(const Graph& graph);

}  // namespace tarry::ir

#endif  // TARRY_IR_DEPENDENTS_H_
