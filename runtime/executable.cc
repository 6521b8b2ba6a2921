#include "runtime/executable.h"

#include <utility>

#include "codegen/compile.h"
#include "runtime/device.h"
#include "runtime/routines.h"

namespace tarry::runtime {

codegen::Plan PlanFor(const ir::Graph& graph, Device& device,
                      codegen::CompileOptions options) {
  while (true) {
    codegen::Plan plan = codegen::Compile(graph, device.target(), options);
    const auto routines = LoadRoutines(graph, plan, device);
    const size_t known = options.declined.size();
    for (size_t i = 0; i < routines.size(); ++i) {
      const auto* call =
          std::get_if<codegen::LibraryCall>(&plan.steps[i].action);
      if (call != nullptr && routines[i] == nullptr) {
        options.declined.push_back(call->operation);
      }
    }
    if (options.declined.size() == known) return plan;
  }
}

std::shared_ptr<const Executable> BuildExecutable(ir::Graph graph,
                                                  Device& device) {
  counters.plans.Add();
  if (device.backend().interprets()) return Interpret(std::move(graph));
  return LoadPlan(graph, PlanFor(graph, device), device, Caches::kUse);
}

}  // namespace tarry::runtime
