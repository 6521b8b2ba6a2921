// Follows the axes of a product's result through reshapes and permutations, and
// puts what meets it in one standard shape: [batch..., rows, columns].

#ifndef TARRY_CODEGEN_CHAINS_AXES_H_
#define TARRY_CODEGEN_CHAINS_AXES_H_

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "ir/expression.h"

namespace tarry::codegen {

// The digits of a position in the result whose strides are in [low, high).
struct Digits {
  int64_t low = 0;
  int64_t high = 0;

  auto operator<=>(const Digits&) const = default;
};
// An axis that is not the result's, such as a product's depth.
inline constexpr Digits kOtherAxis = {};

// What one axis of an array runs along, outermost first. Empty for a size of 1.
using Label = std::vector<Digits>;
using Labels = std::vector<Label>;

class Axes {
 public:
  explicit Axes(const ir::Shape& result);

  const Labels& of_result() const { return of_result_; }
  Label columns() const { return {{1, columns_}}; }
  Label rows() const;
  // Where the axis above the columns ends, before any is folded into it.
  int64_t least_row_end() const;

  // The labels of an elementwise node's or a view's operand, and the reverse
  // for one of the same size. Nothing if they cannot be told. Until `Fix`, a
  // reshape may split an axis other than the columns.
  std::optional<Labels> OfOperand(const ir::Node& node, const Labels& labels,
                                  const ir::Node& operand);
  std::optional<Labels> OfUser(const ir::Node& user, const ir::Node& operand,
                               const Labels& labels);

  // The rows become all the digits from the columns up to this stride.
  void Fix(int64_t row_end);
  ir::Shape shape() const;

  // In the standard shape, with 1 where it has no axis. One with kOtherAxis
  // gets that as a further, last axis.
  ir::Expression Placed(const ir::Expression& x, const Labels& labels) const;
  // The reverse. What `labels` lacks is combined.
  ir::Expression Restored(const ir::Expression& x, const Labels& labels,
                          const ir::Shape& shape, ir::Combiner combiner) const;
  // Whether `labels` has every batch axis, and the rows if `with_rows`.
  bool Covers(const Labels& labels, bool with_rows) const;

 private:
  std::optional<Labels> Regrouped(const Labels& labels, const ir::Shape& shape);
  // The finest axes, outermost first, and the positions of some among them.
  std::vector<Digits> Finest() const;
  ir::Shape PositionsOf(const Labels& labels) const;

  const int64_t columns_;
  const bool has_rows_;
  std::set<int64_t> cuts_;  // Each divides the next.
  Labels of_result_;
  int64_t row_end_ = 0;
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_CHAINS_AXES_H_
