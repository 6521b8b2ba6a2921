// Writes graphs as expressions.

#ifndef TARRY_TESTS_DIFFERENTIAL_BUILDER_H_
#define TARRY_TESTS_DIFFERENTIAL_BUILDER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/graph.h"
#include "tests/differential/case.h"

namespace tarry::differential {

using ir::Combiner;
using ir::Op;
using ir::Shape;

class Builder;

// A node of a Builder's graph.
struct Term {
  Builder* builder = nullptr;
  ir::NodeId id = 0;
  DType dtype = f32;
  Shape shape = {};

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return ir::ElementCount(shape); }
};

class Builder {
 public:
  Term Add(ir::Operation operation, const std::vector<Term>& operands = {});
  Term Input(DType dtype, const Shape& shape, Filling filling = {},
             ir::InputInfo info = {});
  Term Scalar(ir::Literal value, DType dtype);
  Term Constant(ir::Literal value, DType dtype, const Shape& shape = {});
  Term Iota(const Shape& shape);

  // Every node so far.
  const std::vector<Term>& terms() const { return terms_; }
  const ir::Graph& graph() const { return case_.graph; }
  Case Finish(const std::vector<Term>& outputs) const;

  // The mode of new nodes.
  Math math = Math::standard;

 private:
  Case case_;
  std::vector<Term> terms_;
};

// As a live evaluation's graph has them.
Case WithKnownScalars(Case test);

std::optional<Shape> BroadcastShapes(const Shape& a, const Shape& b);

// Any elementwise primitive but the two casts.
Term Apply(Op op, const std::vector<Term>& operands);
// A real number gets a zero imaginary part, and a complex one loses its own.
Term Cast(const Term& x, DType dtype);
Term Bitcast(const Term& x, DType dtype);
Term Complex(const Term& real, const Term& imaginary);
Term Part(const Term& x, int part);
Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
Term operator/(const Term& a, const Term& b);

Term Reshape(const Term& x, const Shape& shape);
// Adds an axis of size 1, which becomes `axis`.
Term Expand(const Term& x, int axis);
// Result axis i is x's axis order[i].
Term Permute(const Term& x, const Shape& order);
Term Broadcast(const Term& x, const Shape& shape);
Term Slice(const Term& x, int axis, int64_t start, int64_t count,
           int64_t step = 1);
// Each run of `length` along `axis`, `step` apart, on a new last axis.
Term Windows(const Term& x, int axis, int64_t length, int64_t step);
Term Pad(const Term& x, const Shape& before, const Shape& after,
         const Term& fill);
Term Concat(const std::vector<Term>& parts, int axis);
Term Gather(const Term& x, const std::vector<Term>& indices);

// `x`, with `values` in place of what `view` shows. `view` is made from `x` by
// Slice and Permute alone.
Term Update(const Term& x, const Term& view, const Term& values);
// `how` is a Combiner or ir::kReplace.
Term Scatter(int64_t how, const Term& x, const Term& values,
             const std::vector<Term>& indices);
enum SortResult : uint8_t { kSortedValues, kSortedPositions };
Term Sort(SortResult which, const Term& x, int axis, bool descending);

// `axes` is a bit mask. Reduced axes stay, with size 1.
Term Reduce(Combiner combiner, const Term& x, int64_t axes);
Term Scan(Combiner combiner, const Term& x, int axis);
Term Matmul(const Term& a, const Term& b);

}  // namespace tarry::differential

#endif  // TARRY_TESTS_DIFFERENTIAL_BUILDER_H_
