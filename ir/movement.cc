#include "ir/movement.h"

#include <cstdlib>

namespace tarry::ir {
namespace {

// The position in `shape` of the element that broadcasts to `coordinates`.
Index Broadcast(IndexPool& pool, absl::Span<const Index> coordinates,
                ShapeSpan shape) {
  Indices own(coordinates.end() - shape.size(), coordinates.end());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) own[axis] = {};
  }
  return pool.Flatten(own, shape);
}

}  // namespace

Index OperandPosition(IndexPool& pool, const Node& node, const Node& operand,
                      Index position) {
  if (operand.size() == 1) return {};
  if (node.op != Op::kView && operand.size() == node.size()) return position;
  const Indices coordinates = pool.Unflatten(position, node.shape);
  if (node.op != Op::kView) return Broadcast(pool, coordinates, operand.shape);

  const ViewMap map = ViewMap::Of(node);
  Indices own;
  for (int64_t start : map.starts) own.push_back(pool.Constant(start));
  for (int axis = 0; axis < node.rank(); ++axis) {
    const auto [source, step] = map.axes[axis];
    if (step != 0) own[source] = pool.Add(own[source], coordinates[axis], step);
  }
  return pool.Flatten(own, operand.shape);
}

std::optional<Index> ViewPosition(IndexPool& pool, const Node& view,
                                  const Node& operand, Index operand_position) {
  if (view.size() != operand.size()) return std::nullopt;
  const ViewMap map = ViewMap::Of(view);
  const Indices from = pool.Unflatten(operand_position, operand.shape);
  Indices coordinates(view.rank());
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1) continue;
    const auto [source, step] = map.axes[axis];
    if (std::abs(step) != 1 || view.shape[axis] != operand.shape[source]) {
      return std::nullopt;
    }
    coordinates[axis] =
        pool.Scale(pool.Offset(from[source], -map.starts[source]), step);
  }
  return pool.Flatten(coordinates, view.shape);
}

Region Locate(IndexPool& pool, const Node& node, const Node& operand,
              ShapeSpan starts, Index position) {
  Indices coordinates = pool.Unflatten(position, node.shape);
  Indices confined = coordinates;
  for (int axis = 0; axis < node.rank(); ++axis) {
    if (operand.shape[axis] == node.shape[axis]) continue;
    coordinates[axis] = pool.Offset(coordinates[axis], -starts[axis]);
    confined[axis] = pool.Confine(coordinates[axis], operand.shape[axis]);
  }
  return {coordinates, pool.Flatten(confined, operand.shape)};
}

Index GatherPosition(IndexPool& pool, const Graph& graph, const Node& gather,
                     Index position,
                     absl::FunctionRef<Index(int, Index)> coordinate) {
  const Node& source = graph[gather.operands[0]];
  const int indexed = static_cast<int>(gather.operands.size()) - 1;
  const int leading = gather.rank() - (source.rank() - indexed);
  const Indices coordinates = pool.Unflatten(position, gather.shape);
  Indices own;
  for (int i = 0; i < indexed; ++i) {
    own.push_back(coordinate(
        i, Broadcast(pool, absl::MakeSpan(coordinates).first(leading),
                     graph[gather.operands[i + 1]].shape)));
  }
  own.insert(own.end(), coordinates.begin() + leading, coordinates.end());
  return pool.Flatten(own, source.shape);
}

CombinedAxes::CombinedAxes(const Node& node, const Node& operand)
    : node_(node), operand_(operand) {
  for (int axis = 0; axis < node.rank(); ++axis) {
    (node.combines(axis) ? combined_ : kept_).push_back(operand.shape[axis]);
  }
}

Index CombinedAxes::Join(IndexPool& pool, Index kept, Index combined) const {
  const Indices digits[] = {pool.Unflatten(kept, kept_),
                            pool.Unflatten(combined, combined_)};
  size_t used[] = {0, 0};
  Indices coordinates;
  for (int axis = 0; axis < node_.rank(); ++axis) {
    const int kind = node_.combines(axis) ? 1 : 0;
    coordinates.push_back(digits[kind][used[kind]++]);
  }
  return pool.Flatten(coordinates, operand_.shape);
}

std::pair<Index, Index> CombinedAxes::Separate(IndexPool& pool,
                                               Index position) const {
  const Indices coordinates = pool.Unflatten(position, operand_.shape);
  Indices kept;
  Indices combined;
  for (int axis = 0; axis < node_.rank(); ++axis) {
    (node_.combines(axis) ? combined : kept).push_back(coordinates[axis]);
  }
  return {pool.Flatten(kept, kept_), pool.Flatten(combined, combined_)};
}

}  // namespace tarry::ir
