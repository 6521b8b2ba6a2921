#include "frontend/timing.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "tarry/error.h"

namespace tarry::frontend {
namespace {

using runtime::PreparedEvaluation;

constexpr int kBatchCalls = 20;
// The unfused time is only a baseline, and often the larger by far.
constexpr Effort kBriefEffort = {.batches = 3, .batch_seconds = 0.002};
// Once batches have taken this many times their allowance, no more are begun.
constexpr double kMaxOverrun = 25;

// Linux grants more memory than it has, and kills the process that uses it.
bool FitsInHostMemory(const codegen::Plan& plan) {
  int64_t bytes = plan.arena_bytes;
  for (const codegen::PlanBuffer& buffer : plan.buffers) {
    if (buffer.kind == codegen::PlanBuffer::kResult) bytes += buffer.bytes;
  }
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    int64_t kibibytes = 0;
    if (word == "MemAvailable:" && meminfo >> kibibytes) {
      return bytes / 1024 < kibibytes / 4 * 3;
    }
  }
  return true;
}

}  // namespace

double TimeCalls(PreparedEvaluation& prepared, int calls) {
  return runtime::TimeOnDevice(prepared.device(),
                               [&] {
                                 for (int i = 0; i < calls; ++i) prepared.Run();
                               }) /
         calls;
}

double MedianSeconds(PreparedEvaluation& prepared, Effort effort) {
  const double estimate = TimeCalls(prepared, 1);
  const int calls = static_cast<int>(
      std::clamp<double>(effort.batch_seconds / estimate, 1, kBatchCalls));
  if (calls > 1) TimeCalls(prepared, calls);  // Lets clocks and caches settle.
  std::vector<double> times;
  double spent = 0;
  do {
    times.push_back(TimeCalls(prepared, calls));
    spent += times.back() * calls;
  } while (std::ssize(times) < effort.batches &&
           spent < kMaxOverrun * effort.batch_seconds);
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

std::optional<UnfusedRun> TimeUnfused(absl::Span<runtime::Node* const> nodes) {
  try {
    PreparedEvaluation unfused(nodes, {.compile = {.fuse = false}});
    if (unfused.device().target().kind == codegen::Target::kCpu &&
        !FitsInHostMemory(unfused.plan())) {
      return std::nullopt;
    }
    unfused.Run();
    const double seconds = MedianSeconds(unfused, kBriefEffort);
    return UnfusedRun{std::move(unfused), seconds};
  } catch (const OutOfMemoryError&) {
    return std::nullopt;
  }
}

int CountLibraryCalls(const codegen::Plan& plan) {
  return static_cast<int>(
      std::ranges::count_if(plan.steps, [](const codegen::Step& step) {
        return std::holds_alternative<codegen::LibraryCall>(step.action);
      }));
}

}  // namespace tarry::frontend
