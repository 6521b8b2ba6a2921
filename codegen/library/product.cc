#include "absl/strings/str_cat.h"
#include "codegen/library/call.h"
#include "codegen/library/descriptor.h"
#include "codegen/library/gemm.h"
#include "codegen/library/operands.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// With fewer, a library's tiles are mostly empty and a copy is cheaper.
constexpr int64_t kLeastRowsInBatch = 32;

// A stack of matrices by one matrix is written as one tall product. If the
// stack's rows are not evenly spaced, a batch of products spares the copy.
std::optional<StridedArray> FoldStack(const ir::Graph& graph,
                                      const Node& tall) {
  if (tall.op != ir::Op::kReshape || tall.rank() != 2) return std::nullopt;
  const std::optional<StridedArray> stack = FoldViews(graph, tall.operands[0]);
  const bool fits = stack && stack->shape.size() > 2 &&
                    stack->shape.back() == tall.shape[1] &&
                    stack->shape.end()[-2] >= kLeastRowsInBatch &&
                    AsMatrices(*stack);
  return fits ? stack : std::nullopt;
}

// If a copy is needed, the outer views may still be strides over it. So an
// array and its transpose share one copy, and a broadcast is not written out.
std::optional<StridedArray> FoldOuterViews(const ir::Graph& graph,
                                           const Node& product,
                                           size_t operand) {
  const NodeId id = product.operands[operand];
  std::optional<StridedArray> deepest;
  for (int views = 1; views < kMaxFoldedViews; ++views) {
    const std::optional<StridedArray> array = FoldViews(graph, id, views);
    if (!array || graph[array->buffer].size() > graph[id].size()) break;
    if (AsMatrices(*array)) deepest = array;
    if (!graph[array->buffer].is_view()) break;
  }
  return deepest;
}

// The same memory as complex numbers, if its last axis holds their parts.
std::optional<StridedArray> AsComplex(StridedArray parts) {
  bool whole = parts.strides.back() == 1 && parts.offset % 2 == 0;
  parts.offset /= 2;
  parts.dtype = parts.dtype == f32 ? c64 : c128;
  parts.shape.pop_back();
  parts.strides.pop_back();
  for (int64_t& stride : parts.strides) {
    whole &= stride % 2 == 0;
    stride /= 2;
  }
  return whole ? std::optional(parts) : std::nullopt;
}

LibraryCall ComplexCall(const ir::Graph& graph, const Node& node,
                        NodeId result) {
  LibraryCall call = {.operation = node};
  call.operation.dtype = node.dtype == f32 ? c64 : c128;
  call.operation.shape.pop_back();
  for (NodeId id : node.operands) {
    std::optional<StridedArray> folded = FoldViews(graph, id);
    if (folded) folded = AsComplex(*folded);
    if (!folded || !AsMatrices(*folded))
      folded = AsComplex(Stored(graph[id], id));
    call.arrays.push_back(folded.value());
  }
  call.arrays.push_back(Stored(call.operation, result));
  return call;
}

LibraryCall Call(const ir::Graph& graph, const Node& node, NodeId result) {
  if (IsComplexProduct(node)) return ComplexCall(graph, node, result);
  return FoldedCall(graph, node, result, [&](size_t i) {
    const NodeId id = node.operands[i];
    if (i >= 2) return FoldDense(graph, id);
    std::optional<StridedArray> folded = FoldViews(graph, id);
    if (folded && !AsMatrices(*folded)) folded.reset();
    if (!folded && i == 0) folded = FoldStack(graph, graph[id]);
    return folded ? folded : FoldOuterViews(graph, node, i);
  });
}

std::string Detail(const LibraryCall& call) {
  const Gemm g = GemmOf(call);
  return absl::StrCat(g.batch > 1 ? absl::StrCat(g.batch, " of ") : "", g.m,
                      " x ", g.k, " by ", g.k, " x ", g.n,
                      g.factors != g.dtype ? ", of halves" : "");
}

}  // namespace

constinit const LibraryDescriptor kProductDescriptor = {
    .provider = LibraryDescriptor::kBlas, .call = Call, .detail = Detail};

}  // namespace tarry::codegen
