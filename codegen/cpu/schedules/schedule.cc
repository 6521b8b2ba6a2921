// Offers a kernel, and rewrites of it, to the CPU schedules, and takes the
// quickest.

#include "codegen/kernel/schedule.h"

#include <algorithm>
#include <optional>

#include "codegen/cpu/lanes.h"
#include "codegen/cpu/schedules/column.h"
#include "codegen/cpu/schedules/pointwise.h"
#include "codegen/cpu/schedules/row.h"
#include "codegen/cpu/schedules/scan.h"
#include "codegen/cpu/schedules/selection.h"
#include "codegen/kernel/transform.h"

namespace tarry::codegen {
namespace {

// Writing out a short axis multiplies the body, and so the compile time.
constexpr int64_t kMaxUnrolledValues = 400;
// Variables further out than this move too far through memory to be lanes.
constexpr size_t kLaneCandidates = 3;
// A rewrite must save this much to be chosen, since it compiles more slowly.
constexpr double kRewriteAdvantage = 0.97;

class Choice {
 public:
  explicit Choice(const Target& target) : target_(target) {}

  void Offer(const Kernel& kernel, double advantage = 1) {
    const auto offer = [&](Verdict verdict) {
      const auto* proposal = std::get_if<Proposal>(&verdict);
      const auto* best = best_ ? std::get_if<Proposal>(&*best_) : nullptr;
      if (best == nullptr || (proposal != nullptr &&
                              proposal->seconds < advantage * best->seconds)) {
        best_ = std::move(verdict);
        if (proposal != nullptr) advantage = 1;
      }
    };
    if (kernel.columns.empty()) {
      offer(cpu::SchedulePointwise(kernel, target_));
      return;
    }
    if (kernel.MixesScans()) {
      offer(Refusal{"a scan shares no loop with a reduction or a scan of it"});
      return;
    }
    if (kernel.Has(Value::kScan)) {
      offer(cpu::ScheduleScan(kernel, target_));
    } else {
      for (VarId lane : Innermost(kernel.columns)) {
        offer(cpu::ScheduleRow(kernel, lane, target_));
      }
    }
    if (kernel.Has(Value::kColumnReduce)) return;
    for (VarId lane : Innermost(kernel.rows)) {
      offer(cpu::ScheduleColumn(kernel, lane, target_));
    }
  }

  Verdict Take() { return *std::move(best_); }

 private:
  static std::vector<VarId> Innermost(const std::vector<VarId>& vars) {
    return {vars.rbegin(),
            vars.rbegin() + std::min(vars.size(), kLaneCandidates)};
  }

  const Target& target_;
  std::optional<Verdict> best_;
};

// A row variable so short that its points belong in one body, where they share
// their arithmetic and their loads become shuffles: channels, coordinates.
std::optional<VarId> ShortVar(const Kernel& kernel) {
  if (kernel.Has(Value::kColumnReduce)) return std::nullopt;
  if (kernel.columns.empty() && kernel.rows.size() < 2) return std::nullopt;
  for (auto it = kernel.rows.rbegin(); it != kernel.rows.rend(); ++it) {
    const int64_t extent = kernel.indices.extent(*it);
    if (extent <= cpu::kMaxInterleave &&
        extent * kernel.size() <= kMaxUnrolledValues) {
      return *it;
    }
  }
  return std::nullopt;
}

void OfferWithMerging(const Kernel& kernel, double advantage, Choice& choice) {
  choice.Offer(kernel, advantage);
  if (kernel.passes() < 2) return;
  const Kernel merged = MergeDependentReductions(kernel);
  if (merged.passes() < kernel.passes())
    choice.Offer(merged, kRewriteAdvantage);
}

}  // namespace

Verdict ScheduleForCpu(const Kernel& kernel, const Target& target) {
  if (kernel.Selects()) return cpu::ScheduleSelection(kernel, target);
  if (!kernel.nested.empty())
    return Refusal{"the two kernels run along different axes"};
  Choice choice(target);
  OfferWithMerging(kernel, 1, choice);
  if (const std::optional<VarId> var = ShortVar(kernel)) {
    OfferWithMerging(Unroll(kernel, *var, kernel.indices.extent(*var)),
                     kRewriteAdvantage, choice);
  }
  const int64_t columns = kernel.column_count();
  if (columns > 1 && columns <= cpu::kMaxInterleave &&
      !kernel.Has(Value::kColumnReduce) &&
      columns * kernel.size() <= kMaxUnrolledValues) {
    choice.Offer(UnrollColumns(kernel), kRewriteAdvantage);
  }
  return choice.Take();
}

}  // namespace tarry::codegen
