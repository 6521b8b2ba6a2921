#include "codegen/library/descriptor.h"

#include "ir/check.h"
#include "ir/library.h"

namespace tarry::codegen {

const LibraryDescriptor& DescriptorOf(ir::Op op) {
  switch (op) {
    case ir::Op::kMatmul:
      return kProductDescriptor;
    case ir::Op::kConvolution:
      return kConvolutionDescriptor;
    case ir::Op::kGroupedMatmul:
      return kGroupedProductDescriptor;
    case ir::Op::kAttention:
    case ir::Op::kAttentionGradient:
      return kAttentionDescriptor;
    case ir::Op::kCustom:
      return kCustomDescriptor;
    default:
      TARRY_UNREACHABLE();
  }
}

bool IsOptional(const LibraryCall& call) {
  return DescriptorOf(call.operation.op).has_composition ||
         ir::Epilogue::Of(call.operation) != ir::Epilogue();
}

}  // namespace tarry::codegen
