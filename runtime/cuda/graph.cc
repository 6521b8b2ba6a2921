#include "runtime/cuda/graph.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/check.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/graph_builder.h"
#include "runtime/cuda/graph_loops.h"
#include "runtime/cuda/kernel.h"
#include "runtime/cuda/stream.h"
#include "runtime/device/step.h"

namespace tarry::runtime::cuda {
namespace {

class CudaGraph final : public Recording {
 public:
  explicit CudaGraph(CUcontext context) : context_(context) {}
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;

  // The driver lets launches that are queued finish.
  ~CudaGraph() override {
    ReleaseIn(context_, [this](const Driver& driver) {
      if (executable_ != nullptr) driver.cuGraphExecDestroy(executable_);
      if (graph_ != nullptr) driver.cuGraphDestroy(graph_);
    });
  }

  void Build(absl::Span<const LoadedStep> steps, const uint64_t* words,
             absl::Span<const Predecessors> order, CudaStream& scratch) {
    const ContextScope driver(context_);
    Check(driver->cuGraphCreate(&graph_, 0), kBuilding);
    GraphBuilder builder = {context_, graph_, graph_, scratch};
    for (size_t i = 0; i < steps.size(); ++i) {
      last_nodes_.push_back(
          builder.AddStep(steps[i], words, LastNodesOf(order[i])));
    }
    Check(driver->cuGraphInstantiateWithFlags(&executable_, graph_, 0),
          kBuilding);
  }

  void Build(const Script& script, const CudaKernel& stepper,
             CudaStream& scratch) {
    const ContextScope driver(context_);
    Check(driver->cuGraphCreate(&graph_, 0), kBuilding);
    AddScript({context_, graph_, graph_, scratch}, script, stepper, {});
    Check(driver->cuGraphInstantiateWithFlags(&executable_, graph_, 0),
          kBuilding);
  }

  void Patch(size_t step, const Kernel& kernel, const codegen::Launch& launch,
             const uint64_t* words) override {
    TARRY_CHECK(last_nodes_[step].size() == 1);
    const ContextScope driver(context_);
    KernelArguments arguments(launch, words);
    const CUDA_KERNEL_NODE_PARAMS parameters =
        Describe(kernel, launch, arguments.pointers());
    Check(driver->cuGraphExecKernelNodeSetParams(
              executable_, last_nodes_[step][0], &parameters),
          "updating a graph");
  }

  void Replay(Stream& stream) override {
    Check(ContextScope(context_)->cuGraphLaunch(
              executable_, static_cast<CudaStream&>(stream).handle()),
          "launching a graph");
  }

 private:
  Nodes LastNodesOf(const Predecessors& steps) const {
    Nodes nodes;
    for (const int32_t step : steps) {
      for (const CUgraphNode node : last_nodes_[step]) {
        if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
      }
    }
    return nodes;
  }

  const CUcontext context_;
  CUgraph graph_ = nullptr;  // Its nodes name those of the executable.
  CUgraphExec executable_ = nullptr;
  std::vector<Nodes> last_nodes_;  // Of each step.
};

}  // namespace

std::mutex& CaptureMutex() {
  static auto* const mutex = new std::mutex;
  return *mutex;
}

std::unique_ptr<Recording> BuildGraph(CUcontext context,
                                      absl::Span<const LoadedStep> steps,
                                      const uint64_t* words,
                                      absl::Span<const Predecessors> order,
                                      CudaStream& scratch) {
  auto graph = std::make_unique<CudaGraph>(context);
  graph->Build(steps, words, order, scratch);
  return graph;
}

std::unique_ptr<Recording> BuildGraph(CUcontext context, const Script& script,
                                      const CudaKernel& stepper,
                                      CudaStream& stream, CudaStream& scratch) {
  if (stream.CaptureId() == 0) {
    auto graph = std::make_unique<CudaGraph>(context);
    graph->Build(script, stepper, scratch);
    return graph;
  }
  const ContextScope driver(context);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
  Check(driver->cuStreamGetCaptureInfo(stream.handle(), &status, nullptr,
                                       &graph, &nodes, &edges, &count),
        kBuilding);
  Nodes last = AddScript({context, graph, graph, scratch}, script, stepper,
                         Nodes(nodes, nodes + count));
  Check(driver->cuStreamUpdateCaptureDependencies(
            stream.handle(), last.data(), nullptr, last.size(),
            CU_STREAM_SET_CAPTURE_DEPENDENCIES),
        kBuilding);
  return nullptr;
}

}  // namespace tarry::runtime::cuda
