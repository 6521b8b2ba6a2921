// The gradient of each primitive. Rules are made of ordinary operations, so
// they fuse and can be differentiated again.

#ifndef TARRY_FRONTEND_GRAD_RULES_H_
#define TARRY_FRONTEND_GRAD_RULES_H_

#include "absl/types/span.h"
#include "frontend/grad/cotangent.h"
#include "ir/graph.h"
#include "tarry/array.h"

namespace tarry::frontend {

// Asks for the share of operand `i`. Neither it nor the result is empty.
struct Step {
  const ir::Operation& node;
  absl::Span<const Array> operands;
  int i;
  const Array& x;  // Operand `i`.
  const Array& y;  // The result.
  const Array& g;  // Its cotangent.
  // Whether `g` has a gate, which must be applied before any sum.
  bool gated = false;
  // Of a kConcat: where the operand begins in the result.
  ir::ShapeSpan starts = {};

  const Array& other() const { return operands[1 - i]; }
};

// An elementwise rule may leave its share in the result's shape and dtype.
using Rule = Share (*)(const Step&);

// Null if the result is piecewise constant.
Rule RuleOf(ir::Op op);

// The longer rules, by file.
// views.cc
Share ViewRule(const Step& s);
// indexed_rules.cc
Share UpdateRule(const Step& s);
Share ScatterRule(const Step& s);
// Adds `values` into zeros like `x`, at `positions` along an axis.
Share ScatteredAlong(const Array& x, const Array& values,
                     const Array& positions, int axis);
// reduction_rules.cc
Share ReduceRule(const Step& s);
Share ScanRule(const Step& s);
// Whether `x` is a maximum or minimum `best`. NaN always is.
Array Attains(const Array& x, const Array& best);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_GRAD_RULES_H_
