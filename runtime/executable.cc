#include "runtime/executable.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/compile.h"
#include "runtime/device_resources.h"
#include "runtime/log.h"
#include "runtime/routines.h"

namespace tarry::runtime {

codegen::Plan PlanFor(const ir::Graph& graph, Device& device,
                      codegen::CompileOptions options) {
  const Activity activity(
      Topic::kCompiles,
      absl::StrCat("plan ", graph.size(), " nodes for ", device.name()));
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

std::shared_ptr<const Executable> FindOrBuild(
    const Digest& key, Device& device,
    absl::FunctionRef<ir::Graph()> build_graph) {
  LruCache<Executable>& plans = device.resources().plans;
  if (auto executable = plans.Find(key)) {
    counters.plan_cache_hits.Add();
    return executable;
  }
  ir::Graph graph = build_graph();
  const int64_t weight = DeviceResources::kPlanWeight + graph.size();
  auto executable = BuildExecutable(std::move(graph), device);
  plans.Insert(key, executable, weight);
  return executable;
}

}  // namespace tarry::runtime
