// Which element of an operand an element of a node reads. Elements are named by
// row-major position, which must be in range.

#ifndef TARRY_IR_MOVEMENT_H_
#define TARRY_IR_MOVEMENT_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "ir/graph.h"
#include "ir/index.h"

namespace tarry::ir {

// The map of a view that shows an array of this rank as it is.
ViewMap IdentityMap(int rank);

// For an operand of an elementwise node, a reshape or a view.
Index OperandPosition(IndexPool& pool, const Node& node, const Node& operand,
                      Index position);

// The reverse for a view that shows each element once; nothing for other views.
std::optional<Index> ViewPosition(IndexPool& pool, const Node& view,
                                  const Node& operand, Index operand_position);

// An operand that covers part of a pad or a concat, beginning at `starts`.
struct Overlap {
  // Outside the operand these are out of range.
  Indices coordinates;
  // The operand's element there, or any element where there is none.
  Index position;
};
Overlap Locate(IndexPool& pool, const Node& node, const Node& operand,
               ShapeSpan starts, Index position);

// The kView that a kUpdate replaces, and the kGather of what a kScatter
// changes.
Node ViewOf(const Graph& graph, const Node& update);
Node GatherOf(const Graph& graph, const Node& scatter);

// Whether two views of one operand are known to share no element.
bool AreApart(const Node& a, const Node& b);

// Where an element of a kUpdate lies among its values.
struct Cover {
  // They cover it if each index is in [0, extent).
  absl::InlinedVector<std::pair<Index, int64_t>, 4> tests;
  Index position;  // The value there, or any value where there is none.
};
Cover LocateUpdate(IndexPool& pool, const Graph& graph, const Node& update,
                   Index position);
// How many tests that gives; -1 if it cannot be used, because two axes of the
// values run along one of the target.
int CountUpdateTests(const Graph& graph, const Node& update);

// For a gather's source. `coordinate(i, p)` gives the source's coordinate on
// axis i from position p of index operand i.
Index GatherPosition(IndexPool& pool, const Graph& graph, const Node& gather,
                     Index position,
                     absl::FunctionRef<Index(int, Index)> coordinate);

// The operand of a reduction or a scan, with its axes sorted into the kept and
// the combined.
class CombinedAxes {
 public:
  CombinedAxes(const Node& node, const Node& operand);

  // Between the operand's position and the positions among each kind of axis.
  Index Join(IndexPool& pool, Index kept, Index combined) const;
  std::pair<Index, Index> Separate(IndexPool& pool, Index position) const;

 private:
  const Node& node_;
  const Node& operand_;
  Shape kept_;
  Shape combined_;
};

}  // namespace tarry::ir

#endif  // TARRY_IR_MOVEMENT_H_
