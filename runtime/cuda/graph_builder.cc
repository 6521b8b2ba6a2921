#include "runtime/cuda/graph_builder.h"

#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "runtime/cuda/graph.h"
#include "runtime/cuda/kernel.h"

namespace tarry::runtime::cuda {
namespace {

// Another thread's wait for the device ends a capture, and can crash the driver
// as it does. So once that has happened, no call is captured again.
bool captures_are_disturbed = false;  // Under CaptureMutex.

CUresult EndCapture(CudaStream& stream, CUgraph& outermost) {
  CUgraph graph = nullptr;
  const CUresult result =
      GetDriver().cuStreamEndCapture(stream.handle(), &graph);
  if (result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
    captures_are_disturbed = true;
  if (graph == nullptr) outermost = nullptr;
  return result;
}

}  // namespace

CUDA_KERNEL_NODE_PARAMS Describe(const Kernel& kernel,
                                 const codegen::Launch& launch,
                                 void** argument) {
  return {.func = static_cast<const CudaKernel&>(kernel).function(),
          .gridDimX = static_cast<unsigned>(launch.blocks),
          .gridDimY = 1,
          .gridDimZ = 1,
          .blockDimX = static_cast<unsigned>(launch.threads),
          .blockDimY = 1,
          .blockDimZ = 1,
          .sharedMemBytes = static_cast<unsigned>(launch.dynamic_shared_bytes),
          .kernelParams = argument};
}

Nodes GraphBuilder::AddStep(const LoadedStep& step, const uint64_t* all_words,
                            const Nodes& after) const {
  const uint64_t* own = all_words + step.first_word;
  if (step.kernel != nullptr)
    return AddLaunch(*step.kernel, step.launch, own, after);
  return step.routine != nullptr ? AddCall(step, all_words, after)
                                 : AddClear(step, own, after);
}

Nodes GraphBuilder::AddLaunch(const Kernel& kernel,
                              const codegen::Launch& launch,
                              const uint64_t* words, const Nodes& after) const {
  const Driver& driver = GetDriver();
  static_cast<const CudaKernel&>(kernel).Allow(launch);
  // A programmatic edge joins two kernels.
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  if (launch.programmatic && after.size() == 1) {
    Check(driver.cuGraphNodeGetType(after[0], &type), kBuilding);
  }
  const bool early = type == CU_GRAPH_NODE_TYPE_KERNEL;
  KernelArguments arguments(launch, words);
  const CUDA_KERNEL_NODE_PARAMS parameters =
      Describe(kernel, launch, arguments.pointers());
  CUgraphNode node = nullptr;
  Check(
      driver.cuGraphAddKernelNode(&node, graph, early ? nullptr : First(after),
                                  early ? 0 : after.size(), &parameters),
      kBuilding);
  if (launch.cluster > 1) {
    const CUkernelNodeAttrValue value = {
        .clusterDim = {static_cast<unsigned>(launch.cluster), 1, 1}};
    Check(driver.cuGraphKernelNodeSetAttribute(
              node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value),
          kBuilding);
  }
  if (launch.cooperative) {
    const CUkernelNodeAttrValue value = {.cooperative = 1};
    Check(driver.cuGraphKernelNodeSetAttribute(
              node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value),
          kBuilding);
  }
  if (early) {
    const CUgraphEdgeData edge = {
        .from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
        .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    Check(driver.cuGraphAddDependencies(graph, after.data(), &node, &edge, 1),
          kBuilding);
  }
  return {node};
}

Nodes GraphBuilder::AddClear(const LoadedStep& step, const uint64_t* words,
                             const Nodes& after) const {
  const CUDA_MEMSET_NODE_PARAMS parameters = {
      .dst = words[0],
      .elementSize = 1,
      .width = static_cast<size_t>(step.cleared_bytes),
      .height = 1};
  CUgraphNode node = nullptr;
  Check(GetDriver().cuGraphAddMemsetNode(&node, graph, First(after),
                                         after.size(), &parameters, context),
        kBuilding);
  return {node};
}

Nodes GraphBuilder::AddCall(const LoadedStep& step, const uint64_t* words,
                            const Nodes& after) const {
  const Driver& driver = GetDriver();
  const std::lock_guard lock(CaptureMutex());
  if (captures_are_disturbed) {
    ThrowDriverError(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, kBuilding);
  }
  // The relaxed mode restricts other threads least, and lets libraries
  // allocate.
  Check(driver.cuStreamBeginCaptureToGraph(scratch.handle(), graph,
                                           First(after), nullptr, after.size(),
                                           CU_STREAM_CAPTURE_MODE_RELAXED),
        kBuilding);
  absl::Cleanup abandon = [&] { EndCapture(scratch, outermost); };
  step.Run(scratch, words);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
  Check(driver.cuStreamGetCaptureInfo(scratch.handle(), &status, nullptr,
                                      nullptr, &nodes, &edges, &count),
        kBuilding);
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    ThrowDriverError(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, kBuilding);
  }
  Nodes last(nodes, nodes + count);
  std::move(abandon).Cancel();
  Check(EndCapture(scratch, outermost), kBuilding);
  return last;
}

}  // namespace tarry::runtime::cuda
