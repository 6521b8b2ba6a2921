#include "codegen/chains/axes.h"

#include <algorithm>
#include <numeric>

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::Node;
using ir::Op;
using ir::Shape;

int64_t SizeOf(Digits digits) { return digits.high / digits.low; }

// The positions of its elements from least to greatest.
Shape SortingOrder(const Shape& keys) {
  Shape order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys[i]; });
  return order;
}

}  // namespace

Axes::Axes(const Shape& result)
    : columns_(result.back()),
      has_rows_(result.end()[-2] > 1),
      cuts_({1}),
      of_result_(result.size()) {
  int64_t stride = 1;
  for (size_t axis = result.size(); axis-- > 0; stride *= result[axis]) {
    if (result[axis] > 1) of_result_[axis] = {{stride, stride * result[axis]}};
    cuts_.insert(stride * result[axis]);
  }
}

Label Axes::rows() const {
  return row_end_ == columns_ ? Label() : Label{{columns_, row_end_}};
}

int64_t Axes::least_row_end() const {
  return has_rows_ ? *cuts_.upper_bound(columns_) : columns_;
}

std::optional<Labels> Axes::Regrouped(const Labels& labels,
                                      const Shape& shape) {
  Label rest;
  for (const Label& label : labels)
    rest.insert(rest.end(), label.begin(), label.end());
  Labels grouped(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    Label& label = grouped[axis];
    for (int64_t wanted = shape[axis]; wanted > 1;) {
      Digits taken = rest.back();
      if (wanted % SizeOf(taken) == 0) {
        rest.pop_back();
      } else {
        const int64_t cut = taken.low * wanted;
        const bool fits = std::ranges::all_of(
            cuts_, [cut](int64_t c) { return c % cut == 0 || cut % c == 0; });
        if (SizeOf(taken) % wanted != 0 || !fits || cut < columns_ ||
            (row_end_ != 0 && !cuts_.contains(cut)))
          return std::nullopt;
        cuts_.insert(taken.high = rest.back().low = cut);
      }
      wanted /= SizeOf(taken);
      if (!label.empty() && label.front().high == taken.low) {
        label.front().high = taken.high;
      } else {
        label.insert(label.begin(), taken);
      }
    }
  }
  return grouped;
}

std::optional<Labels> Axes::OfOperand(const Node& node, const Labels& labels,
                                      const Node& operand) {
  if (node.op == Op::kReshape) return Regrouped(labels, operand.shape);
  Labels own(operand.rank());
  if (node.op != Op::kView) {
    for (int axis = -operand.rank(); axis < 0; ++axis) {
      if (operand.shape.end()[axis] > 1) own.end()[axis] = labels.end()[axis];
    }
    return own;
  }
  const ir::ViewMap map = ir::ViewMap::Of(node);
  int64_t shown = 1;
  for (int axis = 0; axis < node.rank(); ++axis) {
    const auto [source, step] = map.axes[axis];
    if (step == 0 || node.shape[axis] == 1) continue;
    if (step != 1 || node.shape[axis] != operand.shape[source])
      return std::nullopt;
    own[source] = labels[axis];
    shown *= node.shape[axis];
  }
  return shown == operand.size() ? std::optional(own) : std::nullopt;
}

std::optional<Labels> Axes::OfUser(const Node& user, const Node& operand,
                                   const Labels& labels) {
  if (user.size() != operand.size()) return std::nullopt;
  if (user.op != Op::kView) return Regrouped(labels, user.shape);
  const ir::ViewMap map = ir::ViewMap::Of(user);
  Labels own(user.rank());
  for (int axis = 0; axis < user.rank(); ++axis) {
    const auto [source, step] = map.axes[axis];
    if (user.shape[axis] == 1) continue;
    if (step != 1 || user.shape[axis] != operand.shape[source])
      return std::nullopt;
    own[axis] = labels[source];
  }
  return own;
}

void Axes::Fix(int64_t row_end) { row_end_ = row_end; }

std::vector<Digits> Axes::Finest() const {
  std::vector<Digits> finest;
  for (auto cut = cuts_.rbegin(); *cut > 1; ++cut)
    finest.push_back({*std::next(cut), *cut});
  return finest;
}

Shape Axes::shape() const {
  Shape shape;
  for (const Digits digits : Finest()) {
    if (digits.low >= row_end_) shape.push_back(SizeOf(digits));
  }
  shape.insert(shape.end(), {row_end_ / columns_, columns_});
  return shape;
}

Shape Axes::PositionsOf(const Labels& labels) const {
  const std::vector<Digits> finest = Finest();
  Shape positions;
  for (const Label& label : labels) {
    for (const Digits digits : label) {
      if (digits == kOtherAxis) positions.push_back(std::ssize(finest));
      for (int64_t i = 0; i < std::ssize(finest); ++i) {
        if (finest[i].low >= digits.low && finest[i].high <= digits.high)
          positions.push_back(i);
      }
    }
  }
  return positions;
}

bool Axes::Covers(const Labels& labels, bool with_rows) const {
  const std::vector<Digits> finest = Finest();
  const Shape positions = PositionsOf(labels);
  for (int64_t i = 0; i < std::ssize(finest); ++i) {
    if (finest[i].low >= (with_rows ? columns_ : row_end_) &&
        std::ranges::count(positions, i) == 0)
      return false;
  }
  return true;
}

Expression Axes::Placed(const Expression& x, const Labels& labels) const {
  const std::vector<Digits> finest = Finest();
  const Shape positions = PositionsOf(labels);
  const auto other = std::ranges::find(labels, Label{kOtherAxis});
  Shape sizes(finest.size(), 1);
  if (other != labels.end())
    sizes.push_back(x.shape(static_cast<int>(other - labels.begin())));
  Shape own;
  bool has_rows = false;
  for (const int64_t i : positions) {
    if (i < std::ssize(finest)) {
      sizes[i] = SizeOf(finest[i]);
      has_rows |= finest[i].low >= columns_ && finest[i].high <= row_end_;
    }
    own.push_back(sizes[i]);
  }
  const Expression ordered =
      x.Reshape(own).Permute(SortingOrder(positions)).Reshape(sizes);
  const int64_t batch_rank = std::ssize(shape()) - 2;
  Shape folded(sizes.begin(), sizes.begin() + batch_rank);
  folded.push_back(has_rows ? row_end_ / columns_ : 1);
  folded.insert(folded.end(), sizes.begin() + std::ssize(finest) - 1,
                sizes.end());
  for (int64_t i = batch_rank; has_rows && i + 1 < std::ssize(finest); ++i)
    sizes[i] = SizeOf(finest[i]);
  return ordered.Broadcast(sizes).Reshape(folded);
}

Expression Axes::Restored(const Expression& x, const Labels& labels,
                          const Shape& shape, ir::Combiner combiner) const {
  const std::vector<Digits> finest = Finest();
  const Shape positions = PositionsOf(labels);
  const int batch_rank = static_cast<int>(this->shape().size()) - 2;
  Shape sizes;
  for (const Digits digits : finest) {
    const bool has = digits.low >= row_end_ ||
                     x.shape(batch_rank + (digits.low == 1 ? 1 : 0)) > 1;
    sizes.push_back(has ? SizeOf(digits) : 1);
  }
  if (x.rank() > batch_rank + 2) sizes.push_back(x.shape(-1));
  Expression result = x.Reshape(sizes);
  Shape order = positions;
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    if (std::ranges::count(positions, i) > 0) continue;
    order.push_back(i);
    sizes[i] = 1;
  }
  if (sizes != result.shape()) result = result.ReduceTo(combiner, sizes);
  return result.Permute(order).Reshape(shape);
}

}  // namespace tarry::codegen
