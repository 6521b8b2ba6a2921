#include "ir/attention.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "codegen/library/descriptor.h"
#include "codegen/library/operands.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// Whether the last axis is contiguous, and every row starts at a whole vector.
bool HasAlignedRows(const StridedArray& array, int64_t least_stride) {
  const int64_t vector = ir::kVectorBytes / itemsize(array.dtype);
  return array.offset % vector == 0 && array.strides[3] == 1 &&
         std::all_of(array.strides.begin(), array.strides.begin() + 3,
                     [&](int64_t stride) {
                       return stride >= least_stride && stride % vector == 0;
                     });
}

LibraryCall Call(const ir::Graph& graph, const Node& node, NodeId result) {
  const bool has_bias = ir::Attention::Of(node).has_bias;
  LibraryCall call = FoldedCall(graph, node, result, [&](size_t i) {
    const NodeId id = node.operands[i];
    if (graph[id].rank() != 4 || graph[id].shape[3] == 1)
      return FoldDense(graph, id);
    const std::optional<StridedArray> array = FoldViews(graph, id);
    const bool broadcasts = has_bias && i == ir::Attention::kBias;
    return array && HasAlignedRows(*array, broadcasts ? 0 : 1) ? array
                                                               : std::nullopt;
  });
  // cuDNN is not asked for the cotangent of a bias.
  if (call.results > ir::Attention::kBias) {
    call.arrays.pop_back();
    --call.results;
  }
  return call;
}

std::string Detail(const LibraryCall& call) {
  const ir::Attention attention = ir::Attention::Of(call.operation);
  return absl::StrCat(ir::TypeText(call.operation.dtype, call.arrays[0].shape),
                      " over ",
                      ir::TypeText(call.operation.dtype, call.arrays[1].shape),
                      attention.causal ? ", causal" : "",
                      attention.window > 0 ? ", window" : "",
                      attention.has_bias ? ", mask" : "",
                      attention.has_lengths ? ", lengths" : "",
                      attention.dropout > 0 ? ", dropout" : "");
}

}  // namespace

constinit const LibraryDescriptor kAttentionDescriptor = {
    .provider = LibraryDescriptor::kDnn,
    .has_composition = true,
    .call = Call,
    .detail = Detail};

}  // namespace tarry::codegen
