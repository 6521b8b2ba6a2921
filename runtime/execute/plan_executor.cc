#include <algorithm>
#include <bit>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/fixed_array.h"
#include "absl/strings/str_cat.h"
#include "ir/check.h"
#include "runtime/device/device_resources.h"
#include "runtime/device/step.h"
#include "runtime/execute/executable.h"
#include "runtime/execute/frame.h"
#include "runtime/execute/lifetimes.h"
#include "runtime/execute/replay.h"
#include "runtime/execute/routines.h"
#include "runtime/os/environment.h"
#include "runtime/os/interrupt.h"
#include "runtime/os/log.h"
#include "tarry/error.h"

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

// It keeps none of the plan's text, so that a cached one is small.
class PlanExecutor final : public Executable {
 public:
  PlanExecutor(const ir::Graph& graph, const codegen::Plan& plan,
               Device& device, Caches caches);

  Results Run(const Arguments& arguments, Stream& stream) const override;

 private:
  void AddArguments(const codegen::Launch& launch, const ir::Graph& graph);
  void AddArguments(const codegen::LibraryCall& call, const Routine& routine);
  Footprint FootprintOf(const LoadedStep& step) const;
  void PlaceResults(absl::Span<Buffer* const> targets,
                    absl::Span<BufferRef> fresh) const;
  std::vector<IndexChecks> ChecksOfResults(const Arguments& arguments,
                                           const Frame& frame) const;
  void RunSteps(const Frame& frame, bool captured, Stream& stream,
                size_t& done) const;
  void RunWithTurnover(const Arguments& arguments, Frame& frame,
                       absl::Span<BufferRef> fresh, Stream& stream,
                       size_t& done) const;
  BufferRef NewResult(BufferId id, const Arguments& arguments,
                      Stream& stream) const;

  const std::vector<PlanBuffer> buffers_;
  const std::vector<BufferId> results_;
  const std::vector<ir::PositionSet> output_sets_;
  const std::vector<int32_t> input_sets_;
  std::vector<int32_t> flag_sets_;  // Those that some kernel has a flag for.
  size_t first_overwrite_ = 0;      // Among `steps_`.
  const int64_t first_workspace_;   // In the arena, after the temporaries.
  int64_t next_workspace_;
  int64_t arena_bytes_;
  std::vector<BufferId> overwritten_;  // Donated inputs that are written to.
  std::vector<Argument> arguments_;    // Of all the steps, in turn.
  std::vector<LoadedStep> steps_;
  std::vector<Turnover> turnovers_;  // Empty, or one for each step.
  // For each buffer that is a result, the first output that it holds.
  std::vector<size_t> output_of_ = std::vector<size_t>(buffers_.size());
  // For each buffer, whether a library was promised the pool's alignment.
  std::vector<bool> strictly_aligned_ = std::vector<bool>(buffers_.size());
  std::unique_ptr<Replayer> replayer_;  // Null if the steps are not recorded.
  int64_t launches_ = 0;
  int64_t library_calls_ = 0;
  bool needs_kernel_counters_ = false;
};

PlanExecutor::PlanExecutor(const ir::Graph& graph, const codegen::Plan& plan,
                           Device& device, Caches caches)
    : buffers_(plan.buffers),
      results_(plan.results),
      output_sets_(plan.output_sets),
      input_sets_(plan.input_sets),
      first_workspace_(
          ir::RoundUp(plan.arena_bytes, codegen::kBufferAlignment)),
      next_workspace_(first_workspace_),
      arena_bytes_(plan.arena_bytes) {
  TARRY_CHECK(results_.size() == graph.outputs.size());
  for (size_t i = results_.size(); i-- > 0;) {
    TARRY_CHECK(buffers_[results_[i]].kind != PlanBuffer::kTemporary);
    output_of_[results_[i]] = i;
  }
  for (BufferId id = 0; id < std::ssize(graph.inputs); ++id) {
    if (buffers_[id].overwritten) overwritten_.push_back(id);
  }
  const auto kernels = LoadKernels(plan.sources, device, caches);
  const auto routines = LoadRoutines(graph, plan, device);
  const bool records =
      device.backend().records() && GetSwitch("TARRY_GRAPHS", true);
  const bool overlaps = GetSwitch("TARRY_OVERLAP", true);
  std::vector<Footprint> footprints;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const auto& [action, report] = plan.steps[i];
    LoadedStep step = {.routine = routines[i], .first_word = arguments_.size()};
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
        strictly_aligned_[array.buffer] =
            device.target().kind == codegen::Target::kCuda;
      }
    } else {
      const BufferId buffer = std::get<codegen::Clear>(action).buffer;
      step.cleared_bytes = buffers_[buffer].bytes;
      if (step.cleared_bytes == 0) continue;
      arguments_.push_back({Argument::kBuffer, buffer});
    }
    step.word_count = arguments_.size() - step.first_word;
    if (IsWatched(Topic::kLaunches)) step.label = LabelOf(plan.steps[i], plan);
    if (records) {
      const bool small =
          report.bytes_read + report.bytes_written <= kMostBytesToOverlap;
      footprints.push_back(overlaps && small ? FootprintOf(step)
                                             : Footprint{.exclusive = true});
    }
    steps_.push_back(std::move(step));
    if (i < plan.first_overwrite) first_overwrite_ = steps_.size();
  }
  // A step that was left out may have been the first to name a buffer.
  if (steps_.size() == plan.steps.size()) turnovers_ = TurnoversOf(plan);
  if (records) replayer_ = Replayer::For(steps_, std::move(footprints));
}

void PlanExecutor::AddArguments(const codegen::Launch& launch,
                                const ir::Graph& graph) {
  for (Argument argument : launch.arguments) {
    TARRY_CHECK(argument.kind != Argument::kScratch);
    if (argument.kind == Argument::kIndexError) {
      const auto known = std::ranges::find(flag_sets_, argument.index);
      const int32_t set =
          std::exchange(argument.index, known - flag_sets_.begin());
      if (known == flag_sets_.end()) flag_sets_.push_back(set);
    }
    needs_kernel_counters_ |= argument.kind == Argument::kCounters;
    if (argument.kind == Argument::kScalar) {
      argument.value =
          static_cast<int64_t>(graph[graph.scalars[argument.index]].dtype);
    }
    arguments_.push_back(argument);
  }
  ++launches_;
}

void PlanExecutor::AddArguments(const codegen::LibraryCall& call,
                                const Routine& routine) {
  for (const codegen::StridedArray& array : call.arrays) {
    arguments_.push_back({Argument::kBuffer, array.buffer,
                          array.offset * itemsize(array.dtype)});
  }
  arguments_.push_back(
      call.scale < 0
          ? Argument{.value = std::bit_cast<int64_t>(1.0)}
          : Argument{Argument::kScalar, call.scale, static_cast<int64_t>(f64)});
  ++library_calls_;
  const int64_t bytes = routine.workspace_bytes();
  if (bytes == 0) {
    arguments_.emplace_back();
    return;
  }
  if (bytes > kSharedWorkspaceBytes && bytes <= call.gap_bytes) {
    arguments_.push_back({Argument::kScratch, 0, call.gap_offset});
    return;
  }
  if (next_workspace_ + bytes > first_workspace_ + kSharedWorkspaceBytes) {
    next_workspace_ = first_workspace_;
  }
  arguments_.push_back({Argument::kScratch, 0, next_workspace_});
  arena_bytes_ = std::max(arena_bytes_, next_workspace_ + bytes);
  next_workspace_ += ir::RoundUp(bytes, codegen::kBufferAlignment);
}

// A plan does not say which buffers a kernel only reads, so it is taken to
// write all those that any step does.
Footprint PlanExecutor::FootprintOf(const LoadedStep& step) const {
  Footprint footprint;
  for (size_t i = 0; i < step.word_count; ++i) {
    const auto [kind, index, value] = arguments_[step.first_word + i];
    if (kind == Argument::kCounters) {
      footprint.ranges.push_back({kKernelCounters, 0, 1, true});
    } else if (kind == Argument::kScratch) {
      footprint.ranges.push_back(
          {kArena, value, value + step.routine->workspace_bytes(), true});
    } else if (kind == Argument::kBuffer) {
      const PlanBuffer& buffer = buffers_[index];
      if (buffer.kind == PlanBuffer::kInput && !buffer.overwritten) continue;
      footprint.ranges.push_back(
          {buffer.kind == PlanBuffer::kTemporary ? kArena : index,
           buffer.offset, buffer.offset + buffer.bytes,
           step.routine == nullptr || i + 2 + step.results >= step.word_count});
    }
  }
  return footprint;
}

void PlanExecutor::PlaceResults(absl::Span<Buffer* const> targets,
                                absl::Span<BufferRef> fresh) const {
  for (size_t i = 0; i < targets.size(); ++i) {
    const BufferId id = results_[i];
    const int64_t alignment =
        strictly_aligned_[id] ? codegen::kBufferAlignment : ir::kVectorBytes;
    if (targets[i] != nullptr && buffers_[id].kind == PlanBuffer::kResult &&
        Word(targets[i]->data()) % alignment == 0) {
      fresh[id] = BufferRef(targets[i]);
    }
  }
}

BufferRef PlanExecutor::NewResult(BufferId id, const Arguments& arguments,
                                  Stream& stream) const {
  const int64_t bytes = buffers_[id].bytes;
  if (void* place =
          arguments.host ? arguments.host->PlaceOf(output_of_[id]) : nullptr) {
    return MemoryPool::Wrap(place, bytes, stream, nullptr);
  }
  BufferRef result = stream.device().resources().memory.Allocate(bytes, stream);
  result->set_capture(arguments.capture);
  return result;
}

Results PlanExecutor::Run(const Arguments& arguments, Stream& stream) const {
  for (Buffer* input : arguments.buffers) input->PrepareRead(stream);

  DeviceResources& resources = stream.device().resources();
  Frame frame = {arguments.scalars,
                 decltype(Frame::addresses)(buffers_.size())};
  const bool captured = arguments.capture != 0;
  const bool turns_over =
      arguments.host != nullptr && !turnovers_.empty() && !captured;
  BufferRef arena;
  if (arena_bytes_ > 0 && arguments.host != nullptr) {
    if (!turns_over)
      frame.arena =
          static_cast<std::byte*>(arguments.host->Allocate(arena_bytes_));
  } else if (arena_bytes_ > 0) {
    arena = resources.memory.Allocate(arena_bytes_, stream);
    frame.arena = arena->data();
  }
  absl::FixedArray<BufferRef, 32> fresh(buffers_.size());
  PlaceResults(arguments.targets, absl::MakeSpan(fresh));
  for (size_t id = 0; id < buffers_.size(); ++id) {
    const PlanBuffer& buffer = buffers_[id];
    if (buffer.kind == PlanBuffer::kInput) {
      frame.addresses[id] = arguments.buffers[id]->data();
    } else if (turns_over) {
      continue;
    } else if (buffer.kind == PlanBuffer::kResult) {
      if (fresh[id].get() == nullptr)
        fresh[id] = NewResult(static_cast<BufferId>(id), arguments, stream);
      frame.addresses[id] = fresh[id]->data();
    } else {
      frame.addresses[id] = frame.arena + buffer.offset;
    }
  }
  if (needs_kernel_counters_) frame.kernel_counters = stream.KernelCounters();
  for (size_t i = 0; i < flag_sets_.size(); ++i)
    frame.flags.push_back(resources.error_flags.Take(stream));
  Results results;
  if (captured) {
    // The graph may run beside anything, and nothing can wait for its flags.
    results.scratch = {std::make_shared<BufferRef>(arena)};
    for (const auto& flag : frame.flags) {
      results.scratch.push_back(flag);
      resources.error_flags.Watch(flag);
    }
    if (needs_kernel_counters_) {
      const BufferRef own = resources.memory.Allocate(
          codegen::kCounterCount * sizeof(uint32_t), stream);
      results.scratch.push_back(std::make_shared<BufferRef>(own));
      frame.kernel_counters = own->data();
      stream.Clear(own->data(), own->bytes());
    }
  }

  size_t done = 0;
  try {
    if (turns_over) {
      RunWithTurnover(arguments, frame, absl::MakeSpan(fresh), stream, done);
    } else {
      RunSteps(frame, captured, stream, done);
    }
    const Ticket ticket = stream.EndWork();
    for (const BufferId id : overwritten_) {
      arguments.buffers[id]->set_ticket(ticket);
    }
    for (const BufferId id : results_) {
      if (buffers_[id].kind == PlanBuffer::kInput) {
        results.buffers.emplace_back(arguments.buffers[id]);
      } else {
        fresh[id]->set_ticket(ticket);
        results.buffers.push_back(fresh[id]);
      }
    }
    if (captured) frame.flags.clear();
    for (const auto& flag : frame.flags) flag->ticket = ticket;
    results.checks = ChecksOfResults(arguments, frame);
  } catch (...) {
    const Ticket ticket = stream.TakeTicket();
    for (const auto& flag : frame.flags) flag->ticket = ticket;
    if (done > first_overwrite_) {
      for (const BufferId id : overwritten_) arguments.buffers[id]->set_lost();
    }
    throw;
  }
  counters.evaluations.Add();
  counters.launches.Add(launches_);
  if (library_calls_ > 0) counters.library_calls.Add(library_calls_);
  return results;
}

std::vector<IndexChecks> PlanExecutor::ChecksOfResults(
    const Arguments& arguments, const Frame& frame) const {
  if (arguments.checks.empty() && frame.flags.empty()) return {};
  const bool apart = !output_sets_.empty();
  std::vector<PartialChecks> parts;
  parts.reserve(arguments.checks.size() + frame.flags.size());
  for (const auto& [input, checks] : arguments.checks) {
    parts.push_back(
        {apart ? &output_sets_[input_sets_[input]] : nullptr, checks});
  }
  for (size_t i = 0; i < frame.flags.size(); ++i) {
    parts.push_back({apart ? &output_sets_[flag_sets_[i]] : nullptr,
                     ChecksOf(frame.flags[i])});
  }
  return ChecksOfOutputs(parts, results_.size());
}

void PlanExecutor::RunSteps(const Frame& frame, bool captured, Stream& stream,
                            size_t& done) const {
  // A kernel with no arguments still takes one word.
  absl::FixedArray<uint64_t, 256> words(arguments_.size() + 1);
  uint64_t* word = words.data();
  for (const Argument& argument : arguments_) *word++ = WordOf(argument, frame);
  *word = 0;
  if (captured) {
    for (; done < steps_.size(); ++done) {
      // What comes before it in the host's graph need not be a kernel.
      LoadedStep step = steps_[done];
      step.launch.programmatic = false;
      step.Run(stream, words.data());
    }
    return;
  }
  if (replayer_ != nullptr && replayer_->TryRun(stream, words, done)) return;
  if (stream.immediate()) {
    // Stopping later would leave a donated input half written.
    const Interruptible until_an_input_changes;
    for (; done < first_overwrite_; ++done) {
      steps_[done].Run(stream, words.data());
      if (done + 1 < steps_.size()) PollForInterrupt();
    }
  }
  for (; done < steps_.size(); ++done) steps_[done].Run(stream, words.data());
}

// Each buffer has the host's memory only while some step needs it.
void PlanExecutor::RunWithTurnover(const Arguments& arguments, Frame& frame,
                                   absl::Span<BufferRef> fresh, Stream& stream,
                                   size_t& done) const {
  Host& host = *arguments.host;
  std::vector<uint64_t> words(arguments_.size() + 1);
  for (; done < steps_.size(); ++done) {
    const LoadedStep& step = steps_[done];
    for (const BufferId id : turnovers_[done].first) {
      if (buffers_[id].kind == PlanBuffer::kResult) {
        fresh[id] = NewResult(id, arguments, stream);
        frame.addresses[id] = fresh[id]->data();
      } else {
        frame.addresses[id] =
            static_cast<std::byte*>(host.Allocate(buffers_[id].bytes));
      }
    }
    const size_t end = step.first_word + step.word_count;
    for (size_t i = step.first_word; i < end; ++i)
      words[i] = WordOf(arguments_[i], frame);
    const int64_t bytes =
        step.routine != nullptr ? step.routine->workspace_bytes() : 0;
    void* const workspace = bytes > 0 ? host.Allocate(bytes) : nullptr;
    if (bytes > 0) words[end - 1] = Word(workspace);
    step.Run(stream, words.data());
    if (bytes > 0) host.Free(workspace);
    for (const BufferId id : turnovers_[done].last) {
      if (buffers_[id].kind == PlanBuffer::kInput) {
        host.Release(id);
      } else {
        host.Free(frame.addresses[id]);
      }
    }
  }
}

}  // namespace

std::shared_ptr<const Executable> LoadPlan(const ir::Graph& graph,
                                           const codegen::Plan& plan,
                                           Device& device, Caches caches) {
  return std::make_shared<PlanExecutor>(graph, plan, device, caches);
}

}  // namespace tarry::runtime
