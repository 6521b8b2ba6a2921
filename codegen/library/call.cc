#include "codegen/library/call.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/library/descriptor.h"
#include "ir/library.h"
#include "ir/print.h"

namespace tarry::codegen {

namespace {

using ir::Node;
using ir::NodeId;

std::string EpilogueText(const ir::Epilogue& epilogue) {
  constexpr const char* kActivations[] = {"", ", relu", ", gelu"};
  return absl::StrCat(epilogue.scale ? ", scale" : "",
                      epilogue.residual ? ", residual" : "",
                      epilogue.bias ? ", bias" : "",
                      kActivations[static_cast<int>(epilogue.activation)]);
}

}  // namespace

LibraryCall CallOf(const ir::Graph& graph, const Node& node, NodeId result) {
  return DescriptorOf(node.op).call(graph, node, result);
}

absl::InlinedVector<NodeId, 3> LibraryReads(const ir::Graph& graph, NodeId id) {
  absl::InlinedVector<NodeId, 3> reads;
  for (const StridedArray& array : CallOf(graph, graph[id], id).arrays) {
    if (array.buffer != id) reads.push_back(array.buffer);
  }
  return reads;
}

Step LibraryStep(const ir::Graph& graph, NodeId id,
                 absl::Span<const NodeId> stored, const Target& target) {
  const Node& node = graph[id];
  const LibraryDescriptor& descriptor = DescriptorOf(node.op);
  const bool is_callers = descriptor.provider == LibraryDescriptor::kCaller;
  LibraryCall call = CallOf(graph, node, id);
  StepReport report = {
      .schedule = std::string(ir::OperationName(node)),
      .detail = descriptor.detail(call) + EpilogueText(ir::Epilogue::Of(node)),
      .nodes = {id},
      .stored = {stored.begin(), stored.end()}};
  const size_t first_result = call.arrays.size() - call.results;
  for (const NodeId result : stored) {
    report.bytes_written += graph[result].bytes();
    if (result != id)
      call.arrays[first_result + graph[result].attrs[0]].buffer = result;
  }
  // The caller's first operand is its callback.
  for (size_t i = is_callers ? 1 : 0; i < first_result; ++i) {
    const StridedArray& array = call.arrays[i];
    int64_t bytes = itemsize(array.dtype);
    for (size_t axis = 0; axis < array.shape.size(); ++axis) {
      if (array.strides[axis] != 0) bytes *= array.shape[axis];
    }
    report.bytes_read += bytes;
  }
  if (descriptor.report != nullptr) descriptor.report(call, target, report);
  // By provider: on the CPU, and on a GPU.
  constexpr std::string_view kLibraries[][2] = {
      {"OpenBLAS", "cuBLASLt"},     {"OpenBLAS", "cuDNN"},
      {"OpenBLAS", "cuSOLVER"},     {"pocketfft", "cuFFT"},
      {"the caller", "the caller"}, {"MPI", "NCCL"}};
  call.library =
      kLibraries[descriptor.provider][int{target.kind == Target::kCuda}];
  return {std::move(call), std::move(report)};
}

}  // namespace tarry::codegen
