// ScheduleForCuda, declared in codegen/kernel/schedule.h: the list of CUDA
// schedules.

#include <algorithm>
#include <array>

#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/cost/team_sizer.h"
#include "codegen/cuda/schedules/contraction.h"
#include "codegen/cuda/schedules/nested.h"
#include "codegen/cuda/schedules/pointwise.h"
#include "codegen/cuda/schedules/reduction.h"
#include "codegen/cuda/schedules/reuse.h"
#include "codegen/cuda/schedules/scan.h"
#include "codegen/cuda/schedules/selection.h"
#include "codegen/cuda/schedules/serial.h"
#include "codegen/cuda/schedules/tiled.h"
#include "codegen/kernel/cost.h"
#include "codegen/kernel/schedule.h"
#include "codegen/kernel/transform.h"

namespace tarry::codegen {
namespace {

using Schedule = Verdict (*)(const Kernel&, const Target&);

// The first to accept wins, so each list ends with its most general schedule.
constexpr Schedule kWithoutColumns[] = {cuda::ScheduleTiled,
                                        cuda::SchedulePointwise};
constexpr Schedule kForReductions[] = {cuda::ScheduleContraction,
                                       cuda::ScheduleReduction};

// Whether rows are short enough to write out, and gain nothing from a team: a
// team is for reading a stream of whole rows.
bool UnrollsColumns(const Kernel& kernel, const Target& target) {
  constexpr int64_t kMaxWidth = 16;
  const int64_t width = kernel.column_count();
  if (width > kMaxWidth || width * kernel.size() > cuda::kMaxUnrolledValues ||
      kernel.Has(Value::kColumnReduce) || cuda::IsSmall(kernel, target)) {
    return false;
  }
  // A thread with one short row would have too little in flight.
  if (width * cuda::MainElementBytes(kernel) <= cuda::kSectorBytes) return true;
  const VarSet all = kernel.row_set() | kernel.column_set();
  const bool streams =
      std::ranges::any_of(kernel.values(), [&](const Value& v) {
        return v.kind == Value::kLoad && v.vars == all &&
               v.memory.size >= kernel.Extent(all);
      });
  return kernel.Has(Value::kScan) || !streams || kernel.rows.size() > 1 ||
         kernel.columns.size() > 1 || FastestVar(kernel) != kernel.columns[0];
}

Verdict FirstToAccept(absl::Span<const Schedule> schedules,
                      const Kernel& kernel, const Target& target) {
  Verdict verdict;
  for (Schedule schedule : schedules) {
    verdict = schedule(kernel, target);
    if (std::holds_alternative<Proposal>(verdict)) break;
  }
  return verdict;
}

}  // namespace

Verdict ScheduleForCuda(const Kernel& kernel, const Target& target) {
  if (kernel.Selects()) return cuda::ScheduleSelection(kernel, target);
  if (!kernel.nested.empty()) return cuda::ScheduleNested(kernel, target);
  if (kernel.Has(Value::kSolved))
    return cuda::SchedulePointwise(kernel, target);
  if (kernel.columns.empty())
    return FirstToAccept(kWithoutColumns, kernel, target);
  if (UnrollsColumns(kernel, target)) {
    return FirstToAccept(kWithoutColumns, Normalize(UnrollColumns(kernel)),
                         target);
  }
  const bool scans = kernel.Has(Value::kScan);
  if (scans && !kernel.MixesScans() && !cuda::StagedTeam(kernel, target)) {
    return cuda::ScheduleScan(kernel, target);
  }
  if (scans || kernel.Has(Value::kColumnReduce)) {
    return cuda::ScheduleReduction(kernel, target);
  }
  return FirstToAccept(kForReductions, kernel, target);
}

Verdict ScheduleSerialForCuda(const Kernel& kernel, const SerialAxis& serial,
                              const Target& target) {
  constexpr std::array kByForm = {cuda::ScheduleThreadLoop,
                                  cuda::ScheduleTeamLoop,
                                  cuda::ScheduleStencilLoop};
  if (serial.form != SerialAxis::kThreads && kernel.Has(Value::kSolved))
    return Refusal{"its step has a solver, and is too large for one thread"};
  return kByForm[serial.form](kernel, serial, target);
}

}  // namespace tarry::codegen
