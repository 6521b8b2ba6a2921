#include "codegen/library/descriptor.h"
#include "codegen/library/operands.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// The callback takes whole buffers.
LibraryCall Call(const ir::Graph& graph, const Node& node, NodeId result) {
  LibraryCall call = {.operation = node};
  for (NodeId id : node.operands) {
    if (graph[id].op == ir::Op::kReshape) id = graph[id].operands[0];
    call.arrays.push_back(Stored(graph[id], id));
  }
  call.arrays.push_back(Stored(node, result));
  return call;
}

std::string Detail(const LibraryCall& call) {
  return ir::TypeText(call.operation.dtype, call.operation.shape);
}

}  // namespace

constinit const LibraryDescriptor kCustomDescriptor = {
    .provider = LibraryDescriptor::kCaller, .call = Call, .detail = Detail};

}  // namespace tarry::codegen
