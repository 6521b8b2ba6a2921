#include "codegen/library/descriptor.h"

#include <algorithm>

#include "ir/check.h"
#include "ir/library.h"
#include "ir/solver.h"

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
    case ir::Op::kSolver:
      return kSolverDescriptor;
    case ir::Op::kFourier:
      return kFourierDescriptor;
    case ir::Op::kCollective:
      return kCollectiveDescriptor;
    case ir::Op::kCustom:
      return kCustomDescriptor;
    default:
      TARRY_UNREACHABLE();
  }
}

bool NeedsHost(const LibraryCall& call) {
  const ir::Op op = call.operation.op;
  if (op != ir::Op::kSolver)
    return op == ir::Op::kCustom || op == ir::Op::kGroupedMatmul ||
           op == ir::Op::kCollective;
  const ir::Solver::Kind kind = ir::Solver::Of(call.operation).kind;
  return kind == ir::Solver::kEigh || kind == ir::Solver::kSvd ||
         kind == ir::Solver::kEig;
}

bool Communicates(const LibraryCall& call) {
  if (call.loop == nullptr) return call.operation.op == ir::Op::kCollective;
  return std::ranges::any_of(call.loop->plan->steps, [](const Step& step) {
    const auto* inner = std::get_if<LibraryCall>(&step.action);
    return inner != nullptr && Communicates(*inner);
  });
}

bool RaisesFaults(const Step& step) {
  if (const auto* call = std::get_if<LibraryCall>(&step.action)) {
    return call->loop != nullptr &&
           std::ranges::any_of(call->loop->plan->steps, RaisesFaults);
  }
  const auto* launch = std::get_if<Launch>(&step.action);
  return launch != nullptr &&
         std::ranges::count(launch->arguments, Argument::kIndexError,
                            &Argument::kind) > 0;
}

bool IsOptional(const LibraryCall& call) {
  return DescriptorOf(call.operation.op).has_composition ||
         ir::Epilogue::Of(call.operation) != ir::Epilogue();
}

}  // namespace tarry::codegen
