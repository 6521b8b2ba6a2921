#ifndef TARRY_RUNTIME_CUDA_GRAPH_BUILDER_H_
#define TARRY_RUNTIME_CUDA_GRAPH_BUILDER_H_

#include <string_view>

#include "absl/container/inlined_vector.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/stream.h"
#include "runtime/device/step.h"

namespace tarry::runtime::cuda {

inline constexpr std::string_view kBuilding = "building a graph";

using Nodes = absl::InlinedVector<CUgraphNode, 2>;

inline const CUgraphNode* First(const Nodes& nodes) {
  return nodes.empty() ? nullptr : nodes.data();
}

CUDA_KERNEL_NODE_PARAMS Describe(const Kernel& kernel,
                                 const codegen::Launch& launch,
                                 void** argument);

// Adds nodes that follow others, in the current context. Each method returns
// the last.
struct GraphBuilder {
  Nodes AddStep(const LoadedStep& step, const uint64_t* all_words,
                const Nodes& after) const;
  Nodes AddLaunch(const Kernel& kernel, const codegen::Launch& launch,
                  const uint64_t* words, const Nodes& after) const;

  CUcontext context;
  CUgraph graph;
  // The one that `graph` is or lies in. A capture that fails makes it the
  // driver's, and this null.
  CUgraph& outermost;
  CudaStream& scratch;

 private:
  Nodes AddClear(const LoadedStep& step, const uint64_t* words,
                 const Nodes& after) const;
  Nodes AddCall(const LoadedStep& step, const uint64_t* words,
                const Nodes& after) const;
};

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_GRAPH_BUILDER_H_
