#include "runtime/execute/lifetimes.h"

#include <utility>
#include <variant>

namespace tarry::runtime {
namespace {

using codegen::BufferId;

constexpr int64_t kLeastHeldBytes = 64 << 20;
constexpr int64_t kLeastBytesInStep = 8 << 20;

bool Pays(const codegen::Plan& plan) {
  int64_t held = plan.arena_bytes;
  for (const codegen::PlanBuffer& buffer : plan.buffers) {
    if (buffer.kind == codegen::PlanBuffer::kResult) held += buffer.bytes;
  }
  return held >= kLeastHeldBytes &&
         plan.bytes_moved >= kLeastBytesInStep * std::ssize(plan.steps);
}

}  // namespace

std::vector<Turnover> TurnoversOf(const codegen::Plan& plan) {
  if (!Pays(plan)) return {};
  std::vector<Turnover> turnovers(plan.steps.size());
  std::vector<int64_t> last_use(plan.buffers.size(), -1);
  for (int64_t i = 0; i < std::ssize(plan.steps); ++i) {
    codegen::ForEachBuffer(plan.steps[i], [&](BufferId id) {
      if (std::exchange(last_use[id], i) < 0 &&
          plan.buffers[id].kind != codegen::PlanBuffer::kInput)
        turnovers[i].first.push_back(id);
    });
  }
  for (const BufferId id : plan.results) last_use[id] = -1;
  for (BufferId id = 0; id < std::ssize(last_use); ++id) {
    if (last_use[id] >= 0) turnovers[last_use[id]].last.push_back(id);
  }
  return turnovers;
}

}  // namespace tarry::runtime
