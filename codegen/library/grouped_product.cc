#include "absl/strings/str_cat.h"
#include "codegen/library/descriptor.h"
#include "codegen/library/gemm.h"
#include "codegen/library/operands.h"

namespace tarry::codegen {
namespace {

LibraryCall Call(const ir::Graph& graph, const ir::Node& node,
                 ir::NodeId result) {
  return FoldedCall(graph, node, result, [&](size_t i) {
    if (i == 2) return FoldDense(graph, node.operands[i]);
    const std::optional<StridedArray> array =
        FoldViews(graph, node.operands[i]);
    return array && AsMatrices(*array) ? array : std::nullopt;
  });
}

std::string Detail(const LibraryCall& call) {
  return absl::StrCat(ir::TypeText(call.factors(), call.arrays[0].shape),
                      " by ",
                      ir::TypeText(call.factors(), call.arrays[1].shape),
                      " in ", call.arrays[2].shape[0], " groups");
}

}  // namespace

constinit const LibraryDescriptor kGroupedProductDescriptor = {
    .provider = LibraryDescriptor::kBlas, .call = Call, .detail = Detail};

}  // namespace tarry::codegen
