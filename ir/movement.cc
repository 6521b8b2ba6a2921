#include "ir/movement.h"

#include <cstdlib>
#include <numeric>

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

// How a view runs along one axis of its operand.
struct Sweep {
  Range range;
  int64_t spacing = 0;  // Divides the distance between any two indices.
  int axes = 0;         // Of the view, that move along it.
  int last_axis = 0;
};

absl::InlinedVector<Sweep, 4> Sweeps(const Node& view) {
  const ViewMap map = ViewMap::Of(view);
  absl::InlinedVector<Sweep, 4> sweeps;
  for (int64_t start : map.starts) sweeps.push_back({{start, start}});
  for (int axis = 0; axis < view.rank(); ++axis) {
    const auto [source, step] = map.axes[axis];
    if (step == 0 || view.shape[axis] == 1) continue;
    Sweep& sweep = sweeps[source];
    (step > 0 ? sweep.range.max : sweep.range.min) +=
        step * (view.shape[axis] - 1);
    sweep.spacing = std::gcd(sweep.spacing, step);
    ++sweep.axes;
    sweep.last_axis = axis;
  }
  return sweeps;
}

}  // namespace

ViewMap IdentityMap(int rank) {
  ViewMap map = {.starts = Shape(rank)};
  for (int axis = 0; axis < rank; ++axis) map.axes.push_back({axis, 1});
  return map;
}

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

Overlap Locate(IndexPool& pool, const Node& node, const Node& operand,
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

Node ViewOf(const Graph& graph, const Node& update) {
  return {{Op::kView, update.dtype, Math::standard,
           graph[update.operands[1]].shape, update.attrs},
          {update.operands[0]}};
}

Node GatherOf(const Graph& graph, const Node& scatter) {
  Node gather = {{Op::kGather,
                  scatter.dtype,
                  Math::standard,
                  graph[scatter.operands[1]].shape,
                  {scatter.index_flag()}},
                 scatter.operands};
  gather.operands.erase(gather.operands.begin() + 1);
  return gather;
}

bool AreApart(const Node& a, const Node& b) {
  const auto of_a = Sweeps(a);
  const auto of_b = Sweeps(b);
  for (size_t axis = 0; axis < of_a.size(); ++axis) {
    const Range x = of_a[axis].range;
    const Range y = of_b[axis].range;
    const int64_t spacing = std::gcd(of_a[axis].spacing, of_b[axis].spacing);
    if (x.max < y.min || y.max < x.min ||
        (spacing > 1 && (x.min - y.min) % spacing != 0)) {
      return true;
    }
  }
  return false;
}

Cover LocateUpdate(IndexPool& pool, const Graph& graph, const Node& update,
                   Index position) {
  const Node view = ViewOf(graph, update);
  const ViewMap map = ViewMap::Of(view);
  const auto sweeps = Sweeps(view);
  const Indices from = pool.Unflatten(position, update.shape);
  Indices coordinates(view.rank());
  Cover cover = {};
  for (int axis = 0; axis < update.rank(); ++axis) {
    Index distance = pool.Offset(from[axis], -map.starts[axis]);
    if (sweeps[axis].axes == 0) {
      cover.tests.emplace_back(distance, 1);
      continue;
    }
    const int own = sweeps[axis].last_axis;
    if (map.axes[own].step < 0) distance = pool.Scale(distance, -1);
    const Index steps = pool.Quotient(distance, sweeps[axis].spacing);
    cover.tests.emplace_back(steps, view.shape[own]);
    cover.tests.emplace_back(pool.Add(distance, steps, -sweeps[axis].spacing),
                             1);
    coordinates[own] = pool.Confine(steps, view.shape[own]);
  }
  cover.position = pool.Flatten(coordinates, view.shape);
  return cover;
}

int CountUpdateTests(const Graph& graph, const Node& update) {
  const auto sweeps = Sweeps(ViewOf(graph, update));
  int tests = 0;
  for (int axis = 0; axis < update.rank(); ++axis) {
    const Sweep& sweep = sweeps[axis];
    if (sweep.axes > 1) return -1;
    if (sweep.range.max - sweep.range.min + 1 < update.shape[axis]) ++tests;
    if (sweep.spacing > 1) ++tests;
  }
  return tests;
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
