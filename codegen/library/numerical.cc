// The descriptors of kSolver and kFourier, which take whole row-major arrays.

#include "codegen/library/numerical.h"

#include <cstddef>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/library/descriptor.h"
#include "codegen/library/operands.h"
#include "ir/fourier.h"
#include "ir/solver.h"

namespace tarry::codegen {
namespace {

LibraryCall Call(const ir::Graph& graph, const ir::Node& node,
                 ir::NodeId result) {
  return FoldedCall(graph, node, result, [&](size_t i) {
    return FoldDense(graph, node.operands[i]);
  });
}

std::string SolverDetail(const LibraryCall& call) {
  const ir::Solver solver = ir::Solver::Of(call.operation);
  ir::Shape shape = solver.BatchOf(call.arrays[0].shape);
  shape.insert(shape.end(), {solver.m, solver.n});
  return ir::TypeText(solver.ScalarType(call.operation.dtype), shape);
}

std::string FourierDetail(const LibraryCall& call) {
  constexpr std::string_view kKinds[] = {"forward", "backward", "from real",
                                         "to real"};
  const ir::Fourier fourier = ir::Fourier::Of(call.operation);
  return absl::StrCat(
      kKinds[fourier.kind], ", [",
      absl::StrJoin(fourier.SignalShape(call.arrays[0].shape), ", "),
      "] along ", absl::StrJoin(fourier.axes, ", "));
}

}  // namespace

SolverStack::SolverStack(const LibraryCall& call)
    : Solver(Of(call.operation)),
      scalar(ScalarType(call.operation.dtype)),
      count(ir::ElementCount(BatchOf(call.arrays[0].shape))),
      operands(call.arrays.size() - call.results) {
  for (const StridedArray& array : call.arrays)
    bytes.push_back(array.bytes() / count);
}

SolverStack::Arrays SolverStack::At(absl::Span<void* const> arrays,
                                    int64_t i) const {
  Arrays at;
  for (size_t a = 1; a < bytes.size(); ++a) {
    void* const address = static_cast<std::byte*>(arrays[a]) + i * bytes[a];
    if (a < operands) {
      at.factors.push_back(address);
    } else {
      at.results.push_back(address);
    }
  }
  return at;
}

constinit const LibraryDescriptor kSolverDescriptor = {
    .provider = LibraryDescriptor::kLapack,
    .call = Call,
    .detail = SolverDetail};

constinit const LibraryDescriptor kFourierDescriptor = {
    .provider = LibraryDescriptor::kFft, .call = Call, .detail = FourierDetail};

}  // namespace tarry::codegen
