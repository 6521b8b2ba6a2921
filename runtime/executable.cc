#include "runtime/executable.h"

#include <utility>

#include "codegen/compile.h"
#include "runtime/device.h"

namespace tarry::runtime {

std::shared_ptr<const Executable> BuildExecutable(ir::Graph graph,
                                                  Device& device) {
  counters.plans.Add();
  if (device.backend().interprets()) return Interpret(std::move(graph));
  return LoadPlan(graph, codegen::Compile(graph, device.target()), device,
                  Caches::kUse);
}

}  // namespace tarry::runtime
