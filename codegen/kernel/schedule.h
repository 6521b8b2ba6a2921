// What fusion asks of a back end: can this kernel run, at what cost, and how.

#ifndef TARRY_CODEGEN_KERNEL_SCHEDULE_H_
#define TARRY_CODEGEN_KERNEL_SCHEDULE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "codegen/kernel/kernel.h"
#include "codegen/loop/statement.h"
#include "codegen/plan/plan.h"
#include "codegen/plan/target.h"

namespace tarry::codegen {

struct EmittedLaunch {
  Source source;
  Launch launch;  // Its `source` is set later.
  // `schedule`, `detail` and the byte counts.
  StepReport report;
  // The source without its entry point, if several such launches can be packed
  // into one; see codegen/cuda/pack.h.
  std::string packable_text = {};
  int64_t counters = 0;  // How many of Argument::kCounters it uses.
  std::shared_ptr<const loop::Block> statements = nullptr;  // For `explain`.
};

// One kernel as code: usually one launch, or more that run in order.
struct Emitted {
  std::vector<EmittedLaunch> launches;
  // The space behind Argument::kScratch, shared by the launches.
  int64_t scratch_bytes = 0;
  bool clear_scratch = false;
  // False if a store may not share a load's buffer (see Kernel), for instance
  // because some element is computed twice.
  bool allows_in_place = true;
};

// Fusion asks for many more proposals than it keeps, so making one must be
// cheap, and the text is written only by `emit`, which owns what it needs.
struct Proposal {
  double seconds = 0;
  std::function<Emitted()> emit;
};

// A reason is a clause that a user can read in `explain`.
struct Refusal {
  std::string reason;
};

using Verdict = std::variant<Proposal, Refusal>;

// A back end must accept every kernel with at most one reduction or scan, one
// pass, no kColumnReduce and no nested axis.
Verdict ScheduleForCuda(const Kernel& kernel, const Target& target);
Verdict ScheduleForCpu(const Kernel& kernel, const Target& target);

// For a kernel with a serial axis. A proposal's time is that of one step. The
// CPU takes only SerialAxis::kThreads.
Verdict ScheduleSerialForCuda(const Kernel& kernel, const SerialAxis& serial,
                              const Target& target);
Verdict ScheduleSerialForCpu(const Kernel& kernel, const SerialAxis& serial);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_KERNEL_SCHEDULE_H_
