#include "ir/verify.h"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ir/collective.h"
#include "ir/fourier.h"
#include "ir/library.h"
#include "ir/print.h"
#include "ir/region.h"
#include "ir/results.h"
#include "ir/solver.h"
#include "ir/sparse.h"
#include "tarry/error.h"

namespace tarry::ir {
namespace {

bool BroadcastsTo(ShapeSpan from, ShapeSpan to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t a, int64_t b) { return a == b || a == 1; });
}

bool ValidElementwise(const Graph& graph, const Node& node) {
  const OpInfo& info = Info(node.op);
  const DType taken = graph[node.operands.back()].dtype;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Node& operand = graph[node.operands[i]];
    const DType wanted = node.op == Op::kWhere && i == 0 ? bool_ : taken;
    if (operand.dtype != wanted || !BroadcastsTo(operand.shape, node.shape)) {
      return false;
    }
  }
  if (node.op == Op::kSource && node.attrs.size() != 1) return false;
  if (node.op == Op::kBitcast &&
      (node.dtype == bool_ || itemsize(node.dtype) != itemsize(taken))) {
    return false;
  }
  return (IsComplex(taken) || Accepts(info.takes, taken)) &&
         (info.gives == Gives::kAny ||
          node.dtype == (info.gives == Gives::kBool ? bool_ : taken));
}

// Whether `attrs` describe a view of `x` with this shape.
bool ValidView(const Attrs& attrs, const Shape& shape, const Node& x) {
  if (attrs.size() != 2 * shape.size() + x.shape.size()) return false;
  if (ElementCount(shape) == 0) return true;
  const ViewMap map = ViewMap::Of(attrs, static_cast<int>(shape.size()));
  Shape low = map.starts;
  Shape high = map.starts;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [source, step] = map.axes[axis];
    if (step == 0) continue;
    if (source < 0 || source >= x.rank()) return false;
    (step < 0 ? low : high)[source] += step * (shape[axis] - 1);
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (low[axis] < 0 || high[axis] >= x.shape[axis]) return false;
  }
  return true;
}

bool ValidUpdate(const Node& node, const Node& x, const Node& values) {
  if (node.shape != x.shape || values.dtype != x.dtype ||
      !ValidView(node.attrs, values.shape, x)) {
    return false;
  }
  if (values.size() == 0) return true;
  // No element shows twice if each stride clears all the smaller ones.
  const ViewMap map = ViewMap::Of(node.attrs, values.rank());
  const Shape strides = RowMajorStrides(x.shape);
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < values.rank(); ++axis) {
    const auto [source, step] = map.axes[axis];
    if (values.shape[axis] == 1) continue;
    if (step == 0) return false;
    axes.emplace_back(std::abs(step) * strides[source], values.shape[axis]);
  }
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= reach) return false;
    reach += stride * (size - 1);
  }
  return true;
}

bool ValidPad(const Node& node, const Node& x, const Node& fill) {
  if (fill.rank() != 0 || fill.dtype != node.dtype || x.rank() != node.rank() ||
      node.attrs.size() != node.shape.size()) {
    return false;
  }
  for (int axis = 0; axis < node.rank(); ++axis) {
    const int64_t before = node.attrs[axis];
    if (before < 0 || before + x.shape[axis] > node.shape[axis]) return false;
  }
  return true;
}

bool ValidConcat(const Graph& graph, const Node& node) {
  if (node.attrs.size() != 1) return false;
  const int64_t axis = node.attrs[0];
  if (axis < 0 || axis >= node.rank()) return false;
  int64_t total = 0;
  for (NodeId id : node.operands) {
    Shape shape = graph[id].shape;
    if (shape.size() != node.shape.size()) return false;
    total += std::exchange(shape[axis], node.shape[axis]);
    if (shape != node.shape || graph[id].dtype != node.dtype) return false;
  }
  return total == node.shape[axis];
}

// Whether x[indices] has this shape.
bool ValidIndexing(const Graph& graph, const Node& x,
                   absl::Span<const NodeId> indices, ShapeSpan shape) {
  const int indexed = static_cast<int>(indices.size());
  const int leading = static_cast<int>(shape.size()) - (x.rank() - indexed);
  if (indexed < 1 || indexed > x.rank() || leading < 0) return false;
  for (int i = 0; i < indexed; ++i) {
    const Node& index = graph[indices[i]];
    if (index.dtype != i64 || x.shape[i] == 0 ||
        !BroadcastsTo(index.shape, shape.first(leading))) {
      return false;
    }
  }
  return shape.subspan(leading) == ShapeSpan(x.shape).subspan(indexed);
}

bool ValidScatter(const Graph& graph, const Node& node, const Node& x) {
  if (node.operands.size() < 3 || node.attrs.empty()) return false;
  const Node& values = graph[node.operands[1]];
  const bool replaces = node.attrs[0] == kReplace;
  const Combiner least = x.dtype == bool_ ? Combiner::kMax : Combiner::kSum;
  return node.shape == x.shape && values.dtype == x.dtype &&
         (replaces ||
          (node.combiner() >= least && node.combiner() <= Combiner::kMin)) &&
         ValidIndexing(graph, x, absl::MakeSpan(node.operands).subspan(2),
                       values.shape);
}

bool ValidSort(const Node& node, const Node& x) {
  return node.attrs.size() == 3 && node.attrs[0] >= 0 &&
         node.attrs[0] < x.rank() &&
         (node.attrs[1] == 0 || node.attrs[1] == 1) && node.attrs[2] >= 0 &&
         node.attrs[2] <= x.shape[node.attrs[0]];
}

bool ValidResult(const Graph& graph, const Node& node, const Node& x) {
  return HasResults(x.op) &&
         std::ranges::any_of(ResultsOf(graph, x), [&](const Operation& result) {
           return result.attrs == node.attrs && result.dtype == node.dtype &&
                  result.shape == node.shape;
         });
}

bool IsPartOf(const Node& part, const Node& whole) {
  return IsComplex(whole.dtype) && part.dtype == PartType(whole.dtype) &&
         part.shape == whole.shape;
}

// Whether the node may take or give complex numbers.
bool AllowsComplex(const Node& node) {
  switch (node.op) {
    case Op::kInput:
    case Op::kComplex:
    case Op::kPart:
    case Op::kReshape:
    case Op::kView:
    case Op::kPad:
    case Op::kConcat:
    case Op::kGather:
    case Op::kUpdate:
    case Op::kWhere:
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kNegative:
    case Op::kMatmul:
    case Op::kCustom:
      return true;
    case Op::kScatter:
    case Op::kReduce:
    case Op::kScan:
      return !node.attrs.empty() &&
             (node.attrs[0] == kReplace || node.combiner() == Combiner::kSum);
    default:
      return false;
  }
}

bool ValidCombination(const Node& node, const Node& x) {
  if (node.attrs.size() != 2 || node.rank() != x.rank()) return false;
  const Combiner combiner = node.combiner();
  const bool arithmetic = combiner <= Combiner::kProd;
  if (arithmetic && x.dtype == bool_) return false;
  if (node.dtype != (GivesIndex(combiner) ? i64 : x.dtype)) return false;
  if (node.op == Op::kScan) {
    return combiner <= Combiner::kMin && node.shape == x.shape &&
           node.attrs[1] >= 0 && node.attrs[1] < node.rank();
  }
  for (int axis = 0; axis < node.rank(); ++axis) {
    const bool reduced = node.combines(axis);
    if (node.shape[axis] != (reduced ? 1 : x.shape[axis])) return false;
    if (reduced && !arithmetic && x.shape[axis] == 0) return false;
  }
  return combiner <= Combiner::kArgMin;
}

bool Valid(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const OpInfo& info = Info(node.op);
  const int count = static_cast<int>(node.operands.size());
  if (info.operands < 0 ? count == 0 : count != info.operands) return false;
  if (std::ranges::any_of(node.operands,
                          [id](NodeId o) { return o < 0 || o >= id; }) ||
      std::ranges::any_of(node.shape, [](int64_t n) { return n < 0; })) {
    return false;
  }
  if (node.op == Op::kResult)
    return ValidResult(graph, node, graph[node.operands[0]]);
  if (std::ranges::any_of(node.operands,
                          [&](NodeId o) { return HasResults(graph[o].op); }))
    return false;
  if (node.op == Op::kLoop) return IsValidLoop(graph, node);
  if (node.op == Op::kSolver) return IsValidSolver(graph, node);
  if (node.op == Op::kFourier) return IsValidFourier(graph, node);
  if (node.op == Op::kCollective) return IsValidCollective(graph, node);
  if (node.op == Op::kSparse) return IsValidSparse(graph, node);
  const bool complex = IsComplex(node.dtype) ||
                       std::ranges::any_of(node.operands, [&](NodeId o) {
                         return IsComplex(graph[o].dtype);
                       });
  if (complex && !AllowsComplex(node)) return false;
  if (info.elementwise) return ValidElementwise(graph, node);
  if (node.op == Op::kIota) return node.dtype == i64;
  if (count == 0) {
    return node.attrs.size() == 1 &&
           (node.op != Op::kScalar || node.rank() == 0);
  }
  const Node& x = graph[node.operands[0]];
  if (node.op == Op::kCustom) return x.op == Op::kInput && node.attrs.empty();
  const bool keeps_dtype =
      node.op != Op::kReduce && node.op != Op::kComplex && node.op != Op::kPart;
  if (keeps_dtype && node.dtype != x.dtype) return false;
  if (IsLibraryCall(node.op)) return IsValidLibraryCall(graph, node);
  switch (node.op) {
    case Op::kComplex:
      return IsPartOf(x, node) && IsPartOf(graph[node.operands[1]], node);
    case Op::kPart:
      return IsPartOf(node, x) && node.attrs.size() == 1 &&
             (node.attrs[0] == 0 || node.attrs[0] == 1);
    case Op::kUpdate:
      return ValidUpdate(node, x, graph[node.operands[1]]);
    case Op::kScatter:
      return ValidScatter(graph, node, x);
    case Op::kSort:
      return ValidSort(node, x);
    case Op::kReshape:
      return node.size() == x.size();
    case Op::kView:
      return ValidView(node.attrs, node.shape, x);
    case Op::kPad:
      return ValidPad(node, x, graph[node.operands[1]]);
    case Op::kConcat:
      return ValidConcat(graph, node);
    case Op::kGather:
      return ValidIndexing(graph, x, absl::MakeSpan(node.operands).subspan(1),
                           node.shape);
    default:
      return ValidCombination(node, x);
  }
}

}  // namespace

void Verify(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!Valid(graph, id)) {
      throw InternalError(absl::StrCat("internal error in Tarry: invalid node ",
                                       NodeText(graph, id)));
    }
  }
}

}  // namespace tarry::ir
