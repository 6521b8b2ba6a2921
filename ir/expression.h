// Appends nodes to a graph in the manner of array code, for passes that write
// one operation as many. Nothing is checked or promoted.

#ifndef TARRY_IR_EXPRESSION_H_
#define TARRY_IR_EXPRESSION_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "ir/graph.h"

namespace tarry::ir {

// A node, and the math mode of those that are made from it.
class Expression {
 public:
  Expression() = default;
  Expression(Graph& graph, NodeId id, Math math = Math::standard)
      : graph_(&graph), id_(id), math_(math) {}

  Graph& graph() const { return *graph_; }
  NodeId id() const { return id_; }
  Math math() const { return math_; }
  DType dtype() const { return (*graph_)[id_].dtype; }
  Shape shape() const { return (*graph_)[id_].shape; }
  int rank() const { return (*graph_)[id_].rank(); }
  // A negative axis counts from the end, here and below.
  int64_t shape(int axis) const { return (*graph_)[id_].shape[Axis(axis)]; }
  Expression With(Math math) const { return {*graph_, id_, math}; }

  // A node of the same graph.
  Expression Make(Op op, DType dtype, Shape shape, Attrs attrs,
                  absl::Span<const Expression> operands) const;
  // Constants of its dtype.
  Expression Float(double value) const;
  Expression Integer(int64_t value) const;
  Expression Iota(Shape shape) const;

  Expression Cast(DType dtype) const;
  Expression Bitcast(DType dtype) const;
  Expression Reshape(Shape shape) const;
  // The rank stays.
  Expression Broadcast(Shape shape) const;
  Expression Swap(int first, int second) const;
  // Axis i of the result is `order[i]`.
  Expression Permute(ShapeSpan order) const;
  Expression Slice(int axis, int64_t start, int64_t length) const;
  // That many elements, `step` apart.
  Expression Strided(int axis, int64_t start, int64_t length,
                     int64_t step) const;
  // At the end of each axis, by default with zeros.
  Expression Pad(Shape shape, Literal fill = {}) const;
  Expression Reduce(Combiner combiner, int axis) const;
  // Combines the axes on which `shape` has 1.
  Expression ReduceTo(Combiner combiner, Shape shape) const;
  // Along the last axis.
  Expression Take(const Expression& positions) const;

 private:
  int Axis(int axis) const { return axis < 0 ? axis + rank() : axis; }
  Expression View(Shape shape, const ViewMap& map) const;

  Graph* graph_ = nullptr;
  NodeId id_ = 0;
  Math math_ = Math::standard;
};

// An elementwise primitive. The operands broadcast.
Expression Apply(Op op, absl::Span<const Expression> operands);
Expression Matmul(const Expression& a, const Expression& b);
Expression Concat(absl::Span<const Expression> parts, int axis);
std::vector<NodeId> IdsOf(absl::Span<const Expression> expressions);

inline Expression Where(const Expression& condition, const Expression& a,
                        const Expression& b) {
  return Apply(Op::kWhere, {condition, a, b});
}

#define TARRY_OPERATOR(sign, op)                                              \
  inline Expression operator sign(const Expression& a, const Expression& b) { \
    return Apply(Op::op, {a, b});                                             \
  }
TARRY_OPERATOR(+, kAdd)
TARRY_OPERATOR(-, kSubtract)
TARRY_OPERATOR(*, kMultiply)
TARRY_OPERATOR(/, kDivide)
TARRY_OPERATOR(&, kAnd)
TARRY_OPERATOR(|, kOr)
TARRY_OPERATOR(^, kXor)
TARRY_OPERATOR(<<, kShiftLeft)
TARRY_OPERATOR(>>, kShiftRight)
TARRY_OPERATOR(<, kLess)
TARRY_OPERATOR(<=, kLessEqual)
TARRY_OPERATOR(==, kEqual)
#undef TARRY_OPERATOR

}  // namespace tarry::ir

#endif  // TARRY_IR_EXPRESSION_H_
