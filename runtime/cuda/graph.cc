#include "runtime/cuda/graph.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "ir/check.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/stream.h"

namespace tarry::runtime::cuda {
namespace {

constexpr std::string_view kCapturing = "capturing a graph";

using Nodes = absl::InlinedVector<CUgraphNode, 2>;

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

  void Capture(CudaStream& stream, absl::Span<const Predecessors> order,
               absl::FunctionRef<void(size_t)> enqueue) {
    const ContextScope driver(context_);
    std::unique_lock lock(CaptureMutex());
    // The relaxed mode restricts no other thread, and lets libraries allocate.
    Check(driver->cuStreamBeginCapture(stream.handle(),
                                       CU_STREAM_CAPTURE_MODE_RELAXED),
          kCapturing);
    absl::Cleanup abandon = [&] {
      driver->cuStreamEndCapture(stream.handle(), &graph_);
    };
    for (size_t i = 0; i < order.size(); ++i) {
      Follow(driver, stream, order[i]);
      enqueue(i);
      last_nodes_.push_back(LastNodes(driver, stream));
    }
    std::move(abandon).Cancel();
    Check(driver->cuStreamEndCapture(stream.handle(), &graph_), kCapturing);
    lock.unlock();
    Check(driver->cuGraphInstantiateWithFlags(&executable_, graph_, 0),
          kCapturing);
  }

  void Patch(size_t step, const Kernel& kernel, const codegen::Launch& launch,
             const uint64_t* words) override {
    TARRY_CHECK(last_nodes_[step].size() == 1);
    void* arguments[] = {const_cast<uint64_t*>(words)};
    const CUDA_KERNEL_NODE_PARAMS parameters = {
        .func = static_cast<const CudaKernel&>(kernel).function(),
        .gridDimX = static_cast<unsigned>(launch.blocks),
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = static_cast<unsigned>(launch.threads),
        .blockDimY = 1,
        .blockDimZ = 1,
        .kernelParams = arguments};
    Check(ContextScope(context_)->cuGraphExecKernelNodeSetParams(
              executable_, last_nodes_[step][0], &parameters),
          "updating a graph");
  }

  void Replay(Stream& stream) override {
    Check(ContextScope(context_)->cuGraphLaunch(
              executable_, static_cast<CudaStream&>(stream).handle()),
          "launching a graph");
  }

 private:
  // Makes the next step follow these and no others. So one stream captures all
  // the branches, and the driver spreads them over streams of its own.
  void Follow(const ContextScope& driver, CudaStream& stream,
              const Predecessors& steps) const {
    Nodes nodes;
    for (const int32_t step : steps) {
      for (const CUgraphNode node : last_nodes_[step]) {
        if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
      }
    }
    Check(driver->cuStreamUpdateCaptureDependencies(
              stream.handle(), nodes.empty() ? nullptr : nodes.data(), nullptr,
              nodes.size(), CU_STREAM_SET_CAPTURE_DEPENDENCIES),
          kCapturing);
    // A programmatic edge joins two kernels.
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    if (nodes.size() == 1) {
      Check(driver->cuGraphNodeGetType(nodes[0], &type), kCapturing);
    }
    stream.set_may_start_early(type == CU_GRAPH_NODE_TYPE_KERNEL);
  }

  static Nodes LastNodes(const ContextScope& driver, const CudaStream& stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUgraphNode* nodes = nullptr;
    const CUgraphEdgeData* edges = nullptr;
    size_t count = 0;
    Check(driver->cuStreamGetCaptureInfo(stream.handle(), &status, nullptr,
                                         nullptr, &nodes, &edges, &count),
          kCapturing);
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
      ThrowDriverError(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, kCapturing);
    }
    return {nodes, nodes + count};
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

std::unique_ptr<Recording> CaptureSteps(
    CUcontext context, CudaStream& stream, absl::Span<const Predecessors> order,
    absl::FunctionRef<void(size_t)> enqueue) {
  auto graph = std::make_unique<CudaGraph>(context);
  graph->Capture(stream, order, enqueue);
  return graph;
}

}  // namespace tarry::runtime::cuda
