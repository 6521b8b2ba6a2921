// A Script as nodes of a graph, with WHILE nodes for its repetitions.

#ifndef TARRY_RUNTIME_CUDA_GRAPH_LOOPS_H_
#define TARRY_RUNTIME_CUDA_GRAPH_LOOPS_H_

#include "codegen/plan/plan.h"
#include "runtime/cuda/graph_builder.h"
#include "runtime/cuda/kernel.h"
#include "runtime/device/script.h"

namespace tarry::runtime::cuda {

// The kernel that counts steps, and tells a WHILE node whether to go on.
codegen::Source StepperSource();

Nodes AddScript(const GraphBuilder& builder, const Script& script,
                const CudaKernel& stepper, Nodes after);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_GRAPH_LOOPS_H_
