#include "codegen/graph/products.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/library/call.h"
#include "codegen/library/gemm.h"
#include "ir/expression.h"
#include "ir/library.h"
#include "ir/movement.h"

namespace tarry::codegen {
namespace {

using ir::Expression;
using ir::Node;
using ir::NodeId;
using ir::Op;
using ir::Shape;

// The flops that padding gains over a kernel for unaligned matrices, in the
// time of one of the target's instructions.
constexpr double kFlopsGained = 6;
// Each padded array is read and written, a little below the usual rate.
constexpr double kCopyPasses = 2.25;
constexpr double kCopyLaunches = 3;
// Matrices up to these sizes are multiplied by generated kernels.
constexpr int64_t kLargestTinySide = 8;
constexpr int64_t kLargestBatchedSide = 16;
// So are batches of results up to this side, however long their sums.
constexpr int64_t kLargestBatchedResult = 6;
// And sums up to this length, in the types that have no tiled kernel.
constexpr int64_t kLongestOuterSum = 4;

// The same view with its last two axes exchanged.
Node Transposed(Node view) {
  ir::ViewMap map = ir::ViewMap::Of(view);
  std::swap(map.axes.end()[-1], map.axes.end()[-2]);
  std::swap(view.shape.end()[-1], view.shape.end()[-2]);
  view.attrs = map.ToAttrs();
  return view;
}

// Keeps the axis that is contiguous so.
NodeId Padded(const Expression& x, int64_t rows, int64_t columns,
              bool transposed) {
  Shape shape = x.shape();
  if (shape.end()[-2] == rows && shape.back() == columns) return x.id();
  shape.end()[-2] = transposed ? columns : rows;
  shape.back() = transposed ? rows : columns;
  return (transposed ? x.Swap(-1, -2).Pad(shape).Swap(-1, -2) : x.Pad(shape))
      .id();
}

// Whether it does so little arithmetic for each element that memory bounds it,
// while a library's tiles would be nearly empty.
bool IsBoundByMemory(const Node& product, const Node& operand,
                     const Target& target) {
  const int64_t k = operand.shape.back();
  const int64_t m = product.shape.end()[-2];
  const int64_t n = product.shape.back();
  const bool is_batch = product.size() > m * n;
  if (target.kind == Target::kCpu)
    return is_batch && std::max({m, n, k}) <= kLargestTinySide;
  const bool is_wide = operand.dtype == f32 || operand.dtype == f64;
  return m == 1 || n == 1 ||
         (std::min(m, n) <= kLargestTinySide && k <= kLargestTinySide) ||
         (is_batch && std::max({m, n, k}) <= kLargestBatchedSide) ||
         (is_batch && std::max(m, n) <= kLargestBatchedResult) ||
         (k <= kLongestOuterSum && is_wide);
}

// Whether the node is a view whose columns, and not its rows, are contiguous.
bool IsColumnMajor(const ir::Graph& graph, const Node& node) {
  if (node.op != Op::kView || node.shape.end()[-2] == 1) return false;
  const ir::ViewMap::Axis rows = ir::ViewMap::Of(node).axes.end()[-2];
  return rows.step == 1 &&
         ir::RowMajorStrides(graph[node.operands[0]].shape)[rows.source] == 1;
}

}  // namespace

bool IsRealProduct(const Node& node) {
  return node.op == Op::kMatmul && !IsComplexProduct(node);
}

NodeId AsSum(ir::Graph& graph, const Node& product) {
  const auto factor = [&](int operand) {
    const Expression x(graph, product.operands[operand]);
    Shape shape = x.shape();
    shape.insert(shape.end() - (operand == 0 ? 0 : 2), 1);
    return x.Cast(ir::ComputeType(product.dtype))
        .Reshape(shape)
        .With(product.math);
  };
  const Expression left = factor(0);
  return (left * factor(1))
      .Reduce(ir::Combiner::kSum, -2)
      .With(Math::standard)
      .Reshape(product.shape)
      .Cast(product.dtype)
      .id();
}

ir::Graph NarrowProducts(const ir::Graph& graph, const Target& target) {
  // For a cast of halves to f32, or a view of one, the same before the cast.
  std::vector<std::optional<NodeId>> halves(graph.size());
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId id, Node node) {
    const auto half_of = [&](int operand) {
      return halves[graph[id].operands[operand]];
    };
    if (node.op == Op::kCast && node.dtype == f32) {
      const Node& x = out[node.operands[0]];
      if (target.Multiplies(x.dtype) && ir::IsHalf(x.dtype) &&
          x.shape == node.shape) {
        halves[id] = node.operands[0];
      } else if (ir::IsFp8(x.dtype) && x.shape == node.shape) {
        halves[id] = Expression(out, node.operands[0]).Cast(f16).id();
      }
    } else if (node.is_view() && half_of(0)) {
      Node view = node;
      view.operands = {*half_of(0)};
      view.dtype = out[view.operands[0]].dtype;
      halves[id] = out.Append(std::move(view));
    } else if (IsRealProduct(node) && node.math != Math::strict && half_of(0) &&
               half_of(1) && out[*half_of(0)].dtype == out[*half_of(1)].dtype) {
      node.operands = {*half_of(0), *half_of(1)};
    }
    return out.Append(std::move(node));
  });
}

ir::Graph WidenResults(const ir::Graph& graph) {
  std::vector<int> uses(graph.size());
  for (const Node& node : graph.nodes) {
    for (const NodeId operand : node.operands) ++uses[operand];
  }
  for (const NodeId id : graph.outputs) ++uses[id];
  const auto behind_views = [&](NodeId id) {
    while (graph[id].is_view() && uses[id] == 1) id = graph[id].operands[0];
    return id;
  };
  ir::Graph wide = graph;
  for (const NodeId output : graph.outputs) {
    const Node& cast = graph[behind_views(output)];
    if (cast.op != Op::kCast || cast.dtype != f32) continue;
    const NodeId id = behind_views(cast.operands[0]);
    const Node& product = graph[id];
    if (!IsRealProduct(product) || !ir::IsHalf(product.dtype) ||
        product.math == Math::strict || uses[id] > 1)
      continue;
    for (NodeId at = cast.operands[0]; at != id; at = graph[at].operands[0])
      wide.nodes[at].dtype = f32;
    wide.nodes[id].dtype = f32;
  }
  return wide;
}

ir::Graph SumThinProducts(const ir::Graph& graph, const Target& target) {
  // A matrix that is read in less than half a launch is not worth a compile.
  const double least_bytes =
      target.launch_seconds * target.bytes_per_second / 2;
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId, Node node) {
    if (!IsRealProduct(node)) return out.Append(std::move(node));
    const Node& a = out[node.operands[0]];
    const int64_t bytes =
        std::max({a.bytes(), out[node.operands[1]].bytes(), node.bytes()});
    const bool pays = IsBoundByMemory(node, a, target) &&
                      static_cast<double>(bytes) >= least_bytes &&
                      node.rank() < ir::kMaxRank;
    return pays ? AsSum(out, node) : out.Append(std::move(node));
  });
}

ir::Graph SumTinyProducts(const ir::Graph& graph) {
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId, Node node) {
    const bool tiny =
        IsRealProduct(node) && node.rank() < ir::kMaxRank &&
        std::max(node.shape.back(), out[node.operands[0]].shape.back()) <=
            kLargestTinySide;
    return tiny ? AsSum(out, node) : out.Append(std::move(node));
  });
}

ir::Graph SumAllProducts(const ir::Graph& graph) {
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId, Node node) {
    return IsRealProduct(node) && node.rank() < ir::kMaxRank
               ? AsSum(out, node)
               : out.Append(std::move(node));
  });
}

ir::Graph SumIntegerProducts(const ir::Graph& graph) {
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId, Node node) {
    return node.op == Op::kMatmul && node.dtype == i32
               ? AsSum(out, node)
               : out.Append(std::move(node));
  });
}

ir::Graph AlignProducts(const ir::Graph& graph, const Target& target) {
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId id, Node node) {
    if (!IsRealProduct(node)) return out.Append(std::move(node));
    const DType dtype = out[node.operands[0]].dtype;
    if (!ir::IsHalf(dtype) && (dtype != f32 || node.math != Math::fast)) {
      return out.Append(std::move(node));
    }
    const Gemm gemm = GemmOf(CallOf(graph, graph[id], id));
    const int64_t unit = ir::kVectorBytes / itemsize(dtype);
    const Shape shape = node.shape;
    const int64_t m =
        ir::RoundUp(shape.end()[-2], gemm.a.transposed ? unit : 1);
    const int64_t k =
        ir::RoundUp(gemm.k, !gemm.a.transposed || gemm.b.transposed ? unit : 1);
    const int64_t n = ir::RoundUp(gemm.n, unit);
    const bool rows = m != shape.end()[-2];
    const int64_t copied =
        (rows || k != gemm.k ? out[node.operands[0]].bytes() : 0) +
        (n != gemm.n || k != gemm.k ? out[node.operands[1]].bytes() : 0) +
        (rows || n != gemm.n ? node.bytes() : 0);
    const double flops =
        2 * static_cast<double>(node.size()) * static_cast<double>(gemm.k);
    const double gain = flops / (kFlopsGained * target.instructions_per_second);
    const double cost =
        kCopyPasses * static_cast<double>(copied) / target.bytes_per_second +
        kCopyLaunches * target.launch_seconds;
    if (copied == 0 || gain <= cost) {
      return out.Append(std::move(node));
    }
    node.operands = {Padded({out, node.operands[0]}, m, k, gemm.a.transposed),
                     Padded({out, node.operands[1]}, k, n, gemm.b.transposed)};
    node.shape.end()[-2] = m;
    node.shape.back() = n;
    return Expression(out, out.Append(std::move(node)))
        .Slice(-2, 0, shape.end()[-2])
        .Slice(-1, 0, shape.back())
        .id();
  });
}

ir::Graph TransposeAfterCopying(const ir::Graph& graph) {
  std::vector<bool> turned(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!IsRealProduct(graph[id])) continue;
    const LibraryCall call = CallOf(graph, graph[id], id);
    for (const int i : {0, 1}) {
      const NodeId operand = graph[id].operands[i];
      if (call.arrays[i].buffer == operand &&
          IsColumnMajor(graph, graph[operand])) {
        turned[operand] = true;
      }
    }
  }
  for (NodeId id : graph.outputs) turned[id] = false;
  absl::flat_hash_map<Node, NodeId> views;
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId id, Node node) {
    if (node.op != Op::kView) return out.Append(std::move(node));
    if (turned[id]) node = Transposed(std::move(node));
    const auto [view, added] = views.try_emplace(node, out.size());
    if (added) out.Append(std::move(node));
    return turned[id] ? Expression(out, view->second).Swap(-1, -2).id()
                      : view->second;
  });
}

}  // namespace tarry::codegen
