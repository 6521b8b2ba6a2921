#include "runtime/execute/run_graph.h"

#include "ir/check.h"
#include "runtime/device/device_resources.h"
#include "runtime/execute/executable.h"

namespace tarry::runtime {
namespace {

HostResults Run(Device& device, const ir::Graph& graph,
                const Executable& executable,
                absl::Span<const void* const> inputs,
                absl::Span<const ir::Literal> scalars) {
  TARRY_CHECK(inputs.size() == graph.inputs.size());
  TARRY_CHECK(scalars.size() == graph.scalars.size());
  Stream& stream = CurrentStream(device);
  std::vector<BufferRef> buffers;
  Arguments arguments = {.scalars = {scalars.begin(), scalars.end()}};
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ir::InputInfo& input = graph.inputs[i];
    const int64_t bytes = graph[input.node].bytes();
    Buffer* buffer = buffers
                         .emplace_back(device.resources().memory.Allocate(
                             bytes, stream, input.alignment % ir::kVectorBytes))
                         .get();
    if (bytes > 0) stream.CopyFromHost(buffer->data(), inputs[i], bytes);
    arguments.buffers.push_back(buffer);
  }

  const Results results = executable.Run(arguments, stream);
  HostResults host;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const int64_t bytes = graph[graph.outputs[i]].bytes();
    std::byte* out = host.outputs.emplace_back(bytes).data();
    if (bytes > 0) stream.CopyToHost(out, results.buffers[i]->data(), bytes);
  }
  host.index_error = RaisedWord(Join(results.checks)) != 0;
  return host;
}

}  // namespace

HostResults RunGraph(Device& device, const ir::Graph& graph,
                     absl::Span<const void* const> inputs,
                     absl::Span<const ir::Literal> scalars) {
  return Run(device, graph, *BuildExecutable(graph, device), inputs, scalars);
}

HostResults RunPlan(Device& device, const ir::Graph& graph,
                    const codegen::Plan& plan,
                    absl::Span<const void* const> inputs,
                    absl::Span<const ir::Literal> scalars) {
  return Run(device, graph, *LoadPlan(graph, plan, device, Caches::kUse),
             inputs, scalars);
}

}  // namespace tarry::runtime
