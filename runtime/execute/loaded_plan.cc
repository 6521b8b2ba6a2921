#include "runtime/execute/loaded_plan.h"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "codegen/library/descriptor.h"
#include "ir/check.h"
#include "runtime/device/device.h"
#include "runtime/execute/routines.h"
#include "runtime/os/environment.h"
#include "runtime/os/log.h"

namespace tarry::runtime {
namespace {

using codegen::Argument;
using codegen::BufferId;
using codegen::PlanBuffer;

// A step that moves more than this fills a GPU by itself.
constexpr int64_t kMostBytesToOverlap = 16 << 20;
// Library calls that overlap need a workspace each. They take turns in an area
// that is this large, or as large as any one of them needs. A larger workspace
// goes between the temporaries if it fits.
constexpr int64_t kSharedWorkspaceBytes = 8 << 20;

// Footprint allocations, besides the buffers that are not temporaries.
constexpr int32_t kArena = -1;
constexpr int32_t kKernelCounters = -2;

std::string LabelOf(const codegen::Step& step, const codegen::Plan& plan) {
  if (std::holds_alternative<codegen::Clear>(step.action)) return "clear";
  const auto* launch = std::get_if<codegen::Launch>(&step.action);
  std::string label = launch != nullptr
                          ? "launch " + plan.sources[launch->source].name
                          : "call " + step.report.schedule;
  for (const ir::NodeId id : step.report.stored) {
    absl::StrAppend(&label, " ",
                    ir::TypeText(plan.graph[id].dtype, plan.graph[id].shape));
  }
  return label;
}

}  // namespace

LoadedPlan::LoadedPlan(const ir::Graph& graph, const codegen::Plan& plan,
                       Device& device, Caches caches)
    : arena_bytes(plan.arena_bytes),
      strictly_aligned(plan.buffers.size()),
      first_workspace_(
          ir::RoundUp(plan.arena_bytes, codegen::kBufferAlignment)),
      next_workspace_(first_workspace_) {
  const auto kernels = LoadKernels(plan.sources, device, caches);
  const auto routines = LoadRoutines(graph, plan, device, caches);
  const bool records =
      device.backend().records() && GetSwitch("TARRY_GRAPHS", true);
  const bool overlaps = GetSwitch("TARRY_OVERLAP", true);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const auto& [action, report] = plan.steps[i];
    LoadedStep step = {.routine = routines[i], .first_word = arguments.size()};
    if (const auto* launch = std::get_if<codegen::Launch>(&action)) {
      if (launch->blocks == 0) continue;
      AddArguments(*launch, graph);
      step.kernel = kernels[launch->source];
      step.launch = *launch;
      step.launch.arguments = std::vector<Argument>();
    } else if (const auto* call = std::get_if<codegen::LibraryCall>(&action)) {
      TARRY_CHECK(step.routine != nullptr);
      AddArguments(*call, *step.routine);
      step.results = call->results;
      for (const codegen::StridedArray& array : call->arrays) {
        strictly_aligned[array.buffer] =
            device.target().kind == codegen::Target::kCuda;
      }
    } else {
      const BufferId buffer = std::get<codegen::Clear>(action).buffer;
      step.cleared_bytes = plan.buffers[buffer].bytes;
      if (step.cleared_bytes == 0) continue;
      arguments.push_back({Argument::kBuffer, buffer});
    }
    step.word_count = arguments.size() - step.first_word;
    if (IsWatched(Topic::kLaunches)) step.label = LabelOf(plan.steps[i], plan);
    if (records) {
      const bool small =
          report.bytes_read + report.bytes_written <= kMostBytesToOverlap;
      footprints.push_back(
          overlaps && small && !step.launch.cooperative &&
                  (step.routine == nullptr || step.routine->overlaps())
              ? FootprintOf(step, plan)
              : Footprint{.exclusive = true});
    }
    steps.push_back(std::move(step));
    if (i < plan.first_overwrite) first_overwrite = steps.size();
  }
}

void LoadedPlan::AddArguments(const codegen::Launch& launch,
                              const ir::Graph& graph) {
  for (Argument argument : launch.arguments) {
    TARRY_CHECK(argument.kind != Argument::kScratch);
    if (argument.kind == Argument::kIndexError) {
      argument.index = FlagOf(argument.index);
      raised_flags.Add(argument.index);
    }
    needs_kernel_counters |= argument.kind == Argument::kCounters;
    if (argument.kind == Argument::kScalar) {
      argument.value =
          static_cast<int64_t>(graph[graph.scalars[argument.index]].dtype);
    }
    arguments.push_back(argument);
  }
  ++launches;
}

void LoadedPlan::AddArguments(const codegen::LibraryCall& call,
                              const Routine& routine) {
  for (const codegen::StridedArray& array : call.arrays) {
    arguments.push_back({Argument::kBuffer, array.buffer,
                         array.offset * itemsize(array.dtype)});
  }
  for (const int32_t scalar : call.scalars)
    arguments.push_back({Argument::kScalar, scalar, static_cast<int64_t>(f64)});
  if (call.index_flag) {
    const int32_t flag = FlagOf(*call.index_flag);
    arguments.push_back({Argument::kIndexError, flag});
    if (call.loop != nullptr &&
        std::ranges::any_of(call.loop->plan->steps, codegen::RaisesFaults))
      raised_flags.Add(flag);
    if (codegen::Communicates(call)) sending_sets.push_back(*call.index_flag);
  }
  arguments.push_back(
      call.scale < 0
          ? Argument{.value = std::bit_cast<int64_t>(1.0)}
          : Argument{Argument::kScalar, call.scale, static_cast<int64_t>(f64)});
  library_calls += int{!call.awaits};
  const int64_t bytes = routine.workspace_bytes();
  if (bytes == 0) {
    arguments.emplace_back();
    return;
  }
  if (bytes > kSharedWorkspaceBytes && bytes <= call.gap_bytes) {
    arguments.push_back({Argument::kScratch, 0, call.gap_offset});
    return;
  }
  if (next_workspace_ + bytes > first_workspace_ + kSharedWorkspaceBytes) {
    next_workspace_ = first_workspace_;
  }
  arguments.push_back({Argument::kScratch, 0, next_workspace_});
  arena_bytes = std::max(arena_bytes, next_workspace_ + bytes);
  next_workspace_ += ir::RoundUp(bytes, codegen::kBufferAlignment);
}

// A plan does not say which buffers a kernel only reads, so it is taken to
// write all those that any step does.
Footprint LoadedPlan::FootprintOf(const LoadedStep& step,
                                  const codegen::Plan& plan) const {
  Footprint footprint;
  for (size_t i = 0; i < step.word_count; ++i) {
    const auto [kind, index, value] = arguments[step.first_word + i];
    if (kind == Argument::kCounters) {
      footprint.ranges.push_back({kKernelCounters, 0, 1, true});
    } else if (kind == Argument::kScratch) {
      footprint.ranges.push_back(
          {kArena, value, value + step.routine->workspace_bytes(), true});
    } else if (kind == Argument::kBuffer) {
      const PlanBuffer& buffer = plan.buffers[index];
      if (buffer.kind == PlanBuffer::kInput && !buffer.overwritten) continue;
      footprint.ranges.push_back(
          {buffer.kind == PlanBuffer::kTemporary ? kArena : index,
           buffer.offset, buffer.offset + buffer.bytes,
           step.routine == nullptr || i + 2 + step.results >= step.word_count});
    }
  }
  return footprint;
}

int32_t LoadedPlan::FlagOf(int32_t set) {
  if (std::ranges::count(flag_sets, set) == 0) flag_sets.push_back(set);
  return static_cast<int32_t>(std::ranges::find(flag_sets, set) -
                              flag_sets.begin());
}

}  // namespace tarry::runtime
