#include "runtime/cuda/helpers.h"

#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "ir/solver.h"
#include "runtime/cuda/cusolver.h"
#include "runtime/cuda/graph_loops.h"
#include "runtime/cuda/nvrtc.h"

namespace tarry::runtime::cuda {
namespace {

struct Provided {
  std::mutex mutex;
  absl::flat_hash_map<std::pair<Digest, int>, std::string> cubins;
};

Provided& GetProvided() {
  static auto* const provided = new Provided;
  return *provided;
}

}  // namespace

std::vector<codegen::Source> HelpersOf(const codegen::LibraryCall& call) {
  const ir::Operation& node = call.operation;
  if (node.op == ir::Op::kLoop) return {StepperSource()};
  if (node.op != ir::Op::kSolver) return {};
  return {SolverSource("solvers", ir::Solver::Of(node).ScalarType(node.dtype))};
}

void ProvideHelper(const Digest& text, int arch, std::string cubin) {
  const std::lock_guard lock(GetProvided().mutex);
  GetProvided().cubins[{text, arch}] = std::move(cubin);
}

std::string CompileUnlessProvided(const codegen::Source& source, int arch) {
  {
    auto& [mutex, cubins] = GetProvided();
    const std::lock_guard lock(mutex);
    // Code runs on the later minor versions of its architecture too.
    for (int older = arch; !cubins.empty() && older >= arch / 10 * 10;
         --older) {
      const auto found = cubins.find({Digest::Of(source.text), older});
      if (found != cubins.end()) return found->second;
    }
  }
  return CompileToCubin(source, arch);
}

}  // namespace tarry::runtime::cuda
