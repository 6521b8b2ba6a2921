#include <iostream>

#include "absl/strings/str_cat.h"
#include "codegen/compile.h"
#include "frontend/cli/commands.h"
#include "frontend/cli/json.h"
#include "frontend/plan_text.h"
#include "runtime/device.h"
#include "runtime/evaluate.h"

namespace tarry::cli {
namespace {

codegen::Target ChosenTarget(const Options& options) {
  if (!options.target) return runtime::DefaultDevice().target();
  const codegen::Target& cpu = runtime::CpuDevice().target();
  if (*options.target == "cpu") return cpu;
  if (const auto target =
          codegen::ParseTarget(*options.target, cpu.processors)) {
    return *target;
  }
  throw UsageError(absl::StrCat("unknown target '", *options.target,
                                "'; give cpu, or sm_NN from sm_70 on"));
}

}  // namespace

int Explain(const Options& options) {
  const codegen::Target target = ChosenTarget(options);
  const frontend::Program program = ReadProgram(options);
  // The graph is the same on every device, and the CPU is always there.
  const Scope scope{"cpu", options.math};
  const runtime::KeepPendingScope nothing_runs;
  frontend::Inputs inputs(options.inputs, frontend::Inputs::kPlaceholders);
  const codegen::Plan plan = codegen::Compile(
      runtime::CaptureGraph(NodesOf(program.Build(inputs))), target);
  if (options.json) {
    std::cout << PlanJson(plan, target);
  } else if (options.dot) {
    std::cout << frontend::PlanDot(plan);
  } else {
    std::cout << frontend::PlanText(plan, target);
  }
  if (options.source && !options.json) {
    for (const codegen::Source& source : plan.sources) {
      std::cout << "\n// ---- " << source.name << " ----\n" << source.text;
    }
  }
  return 0;
}

}  // namespace tarry::cli
