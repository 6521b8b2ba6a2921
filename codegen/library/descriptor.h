// What the compiler and the runtime know about each library operation. A new
// one is a file that defines its descriptor, and a row in descriptor.cc.

#ifndef TARRY_CODEGEN_LIBRARY_DESCRIPTOR_H_
#define TARRY_CODEGEN_LIBRARY_DESCRIPTOR_H_

#include <cstdint>
#include <string>

#include "codegen/plan/plan.h"
#include "codegen/plan/target.h"
#include "ir/graph.h"

namespace tarry::codegen {

struct LibraryDescriptor {
  enum Provider : uint8_t { kBlas, kDnn, kLapack, kFft, kCaller, kPeers };

  // On a GPU, cuBLASLt, cuDNN, cuSOLVER, cuFFT, a callback or NCCL.
  Provider provider;
  // The compiler can do without the library.
  bool has_composition = false;
  // The call, with node ids for buffers.
  LibraryCall (*call)(const ir::Graph& graph, const ir::Node& node,
                      ir::NodeId result);
  // For `explain`, without the epilogue.
  std::string (*detail)(const LibraryCall& call);
  // Adds anything else that `explain` shows. It may be null.
  void (*report)(const LibraryCall& call, const Target& target,
                 StepReport& report) = nullptr;
};

// `op` is one for which ir::IsLibraryCall holds.
const LibraryDescriptor& DescriptorOf(ir::Op op);

// Whether the compiler could do without the call, if a library lacks it.
bool IsOptional(const LibraryCall& call);

// Whether the host must take part in each run on a GPU, so that no CUDA graph
// can hold the call.
bool NeedsHost(const LibraryCall& call);

// Whether it is a collective, or a loop that has one.
bool Communicates(const LibraryCall& call);

// Whether it is a kernel that may raise a flag, or a loop that has one.
bool RaisesFaults(const Step& step);

extern const LibraryDescriptor kProductDescriptor;
extern const LibraryDescriptor kGroupedProductDescriptor;
extern const LibraryDescriptor kConvolutionDescriptor;
extern const LibraryDescriptor kAttentionDescriptor;
extern const LibraryDescriptor kSolverDescriptor;
extern const LibraryDescriptor kFourierDescriptor;
extern const LibraryDescriptor kCollectiveDescriptor;
extern const LibraryDescriptor kCustomDescriptor;

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_LIBRARY_DESCRIPTOR_H_
