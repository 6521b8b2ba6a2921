#include "tarry/eval.h"

#include "codegen/compile.h"
#include "frontend/access.h"
#include "frontend/ops/check.h"
#include "frontend/plan_text.h"
#include "runtime/evaluate.h"
#include "runtime/stats.h"

namespace tarry {
namespace {

using Nodes = absl::InlinedVector<runtime::Node*, 8>;

Nodes NodesOf(const std::vector<const Array*>& arrays) {
  Nodes nodes;
  for (const Array* x : arrays) nodes.push_back(&frontend::NodeOf(*x));
  return nodes;
}

}  // namespace

void detail::eval(const std::vector<const Array*>& arrays) {
  runtime::Evaluate(NodesOf(arrays));
}

void detail::wait(const std::vector<const Array*>& arrays) {
  runtime::Wait(NodesOf(arrays));
}

std::string detail::explain(const std::vector<const Array*>& arrays) {
  if (arrays.empty()) throw ValueError("explain: needs at least one array");
  runtime::Device& device = frontend::DeviceOf(*arrays[0]);
  for (const Array* x : arrays) frontend::CheckDevice("explain", device, *x);
  const ir::Graph graph = runtime::CaptureGraph(NodesOf(arrays));
  return frontend::PlanText(codegen::Compile(graph, device.target()),
                            device.target());
}

Stats stats() {
  const runtime::Stats now = runtime::GetStats();
  return {.evaluations = now.evaluations,
          .plans = now.plans,
          .plan_cache_hits = now.plan_cache_hits,
          .compiles = now.compiles,
          .kernel_cache_hits = now.kernel_cache_hits,
          .disk_cache_hits = now.disk_cache_hits,
          .launches = now.launches,
          .library_calls = now.library_calls,
          .copies = now.copies,
          .bytes_in_use = now.bytes_in_use,
          .peak_bytes_in_use = now.peak_bytes_in_use,
          .bytes_reserved = now.bytes_reserved};
}

}  // namespace tarry
