#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/fixed_array.h"
#include "ir/check.h"
#include "runtime/device/device_resources.h"
#include "runtime/device/step.h"
#include "runtime/dist/group.h"
#include "runtime/execute/executable.h"
#include "runtime/execute/frame.h"
#include "runtime/execute/lifetimes.h"
#include "runtime/execute/loaded_plan.h"
#include "runtime/execute/replay.h"
#include "runtime/os/interrupt.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

using codegen::Argument;
using codegen::BufferId;
using codegen::PlanBuffer;

// It keeps none of the plan's text, so that a cached one is small.
class PlanExecutor final : public Executable {
 public:
  PlanExecutor(const ir::Graph& graph, const codegen::Plan& plan,
               Device& device, Caches caches);

  Results Run(const Arguments& arguments, Stream& stream) const override;

 private:
  void PlaceResults(absl::Span<Buffer* const> targets,
                    absl::Span<BufferRef> fresh) const;
  std::vector<IndexChecks> ChecksOfResults(const Arguments& arguments,
                                           const Frame& frame) const;
  void AddSuspects(const Arguments& arguments, const Frame& frame,
                   dist::Suspects& suspects) const;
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
  LoadedPlan loaded_;
  std::vector<BufferId> overwritten_;  // Donated inputs that are written to.
  // The sets that a fault spoils if it may reach a collective.
  ir::PositionSet sent_sets_;
  std::vector<Turnover> turnovers_;  // Empty, or one for each step.
  // For each buffer that is a result, the first output that it holds.
  std::vector<size_t> output_of_ = std::vector<size_t>(buffers_.size());
  std::unique_ptr<Replayer> replayer_;  // Null if the steps are not recorded.
};

PlanExecutor::PlanExecutor(const ir::Graph& graph, const codegen::Plan& plan,
                           Device& device, Caches caches)
    : buffers_(plan.buffers),
      results_(plan.results),
      output_sets_(plan.output_sets),
      input_sets_(plan.input_sets),
      loaded_(graph, plan, device, caches) {
  TARRY_CHECK(results_.size() == graph.outputs.size());
  for (size_t i = results_.size(); i-- > 0;) {
    TARRY_CHECK(buffers_[results_[i]].kind != PlanBuffer::kTemporary);
    output_of_[results_[i]] = i;
  }
  for (BufferId id = 0; id < std::ssize(graph.inputs); ++id) {
    if (buffers_[id].overwritten) overwritten_.push_back(id);
  }
  for (const int32_t sending : loaded_.sending_sets) {
    for (size_t set = 0; set < output_sets_.size(); ++set) {
      if (output_sets_[set].Covers(output_sets_[sending])) sent_sets_.Add(set);
    }
  }
  // A step that was left out may have been the first to name a buffer.
  if (loaded_.steps.size() == plan.steps.size()) turnovers_ = TurnoversOf(plan);
  if (!loaded_.footprints.empty())
    replayer_ = Replayer::For(loaded_.steps, std::move(loaded_.footprints));
}

void PlanExecutor::PlaceResults(absl::Span<Buffer* const> targets,
                                absl::Span<BufferRef> fresh) const {
  for (size_t i = 0; i < targets.size(); ++i) {
    const BufferId id = results_[i];
    const int64_t alignment = loaded_.strictly_aligned[id]
                                  ? codegen::kBufferAlignment
                                  : ir::kVectorBytes;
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
  if (loaded_.arena_bytes > 0 && arguments.host != nullptr) {
    if (!turns_over)
      frame.arena = static_cast<std::byte*>(
          arguments.host->Allocate(loaded_.arena_bytes));
  } else if (loaded_.arena_bytes > 0) {
    arena = resources.memory.Allocate(loaded_.arena_bytes, stream);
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
  if (loaded_.needs_kernel_counters)
    frame.kernel_counters = stream.KernelCounters();
  for (size_t i = 0; i < loaded_.flag_sets.size(); ++i)
    frame.flags.push_back(resources.error_flags.Take(stream));
  Results results;
  if (captured) {
    // The graph may run beside anything, and nothing can wait for its flags.
    results.scratch = {std::make_shared<BufferRef>(arena)};
    for (const auto& flag : frame.flags) {
      results.scratch.push_back(flag);
      resources.error_flags.Watch(flag);
    }
    if (loaded_.needs_kernel_counters) {
      const BufferRef own = resources.memory.Allocate(
          codegen::kCounterCount * sizeof(uint32_t), stream);
      results.scratch.push_back(std::make_shared<BufferRef>(own));
      frame.kernel_counters = own->data();
      stream.Clear(own->data(), own->bytes());
    }
  }

  std::optional<dist::Suspects> suspects;
  if (!loaded_.sending_sets.empty())
    AddSuspects(arguments, frame, suspects.emplace());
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
    for (size_t i = 0; i < frame.flags.size(); ++i) {
      ErrorFlag& flag = *frame.flags[i];
      flag.ticket = ticket;
      flag.only_for_lost_peers =
          suspects && !loaded_.raised_flags.Has(i) && !suspects->Has(flag.word);
    }
    results.checks = ChecksOfResults(arguments, frame);
  } catch (...) {
    if (suspects && !captured) dist::Group::Abandon(stream);
    const Ticket ticket = stream.TakeTicket();
    for (const auto& flag : frame.flags) flag->ticket = ticket;
    if (done > loaded_.first_overwrite) {
      for (const BufferId id : overwritten_) arguments.buffers[id]->set_lost();
    }
    throw;
  }
  counters.evaluations.Add();
  counters.launches.Add(loaded_.launches);
  if (loaded_.library_calls > 0)
    counters.library_calls.Add(loaded_.library_calls);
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
    parts.push_back({apart ? &output_sets_[loaded_.flag_sets[i]] : nullptr,
                     ChecksOf(frame.flags[i])});
  }
  return ChecksOfOutputs(parts, results_.size());
}

void PlanExecutor::AddSuspects(const Arguments& arguments, const Frame& frame,
                               dist::Suspects& suspects) const {
  for (const auto& [input, checks] : arguments.checks) {
    if (sent_sets_.Has(input_sets_[input])) suspects.Add(checks);
  }
  for (size_t i = 0; i < frame.flags.size(); ++i) {
    if (loaded_.raised_flags.Has(i) && sent_sets_.Has(loaded_.flag_sets[i]))
      suspects.Add(frame.flags[i]->word);
  }
}

void PlanExecutor::RunSteps(const Frame& frame, bool captured, Stream& stream,
                            size_t& done) const {
  // A kernel with no arguments still takes one word.
  absl::FixedArray<uint64_t, 256> words(loaded_.arguments.size() + 1);
  uint64_t* word = words.data();
  for (const Argument& argument : loaded_.arguments)
    *word++ = WordOf(argument, frame);
  *word = 0;
  if (captured) {
    for (; done < loaded_.steps.size(); ++done) {
      // What comes before it in the host's graph need not be a kernel.
      LoadedStep step = loaded_.steps[done];
      step.launch.programmatic = false;
      step.Run(stream, words.data());
    }
    return;
  }
  if (replayer_ != nullptr && replayer_->TryRun(stream, words, done)) return;
  if (stream.immediate()) {
    // Stopping later would leave a donated input half written.
    const Interruptible until_an_input_changes;
    for (; done < loaded_.first_overwrite; ++done) {
      loaded_.steps[done].Run(stream, words.data());
      if (done + 1 < loaded_.steps.size()) PollForInterrupt();
    }
  }
  for (; done < loaded_.steps.size(); ++done)
    loaded_.steps[done].Run(stream, words.data());
}

// Each buffer has the host's memory only while some step needs it.
void PlanExecutor::RunWithTurnover(const Arguments& arguments, Frame& frame,
                                   absl::Span<BufferRef> fresh, Stream& stream,
                                   size_t& done) const {
  Host& host = *arguments.host;
  std::vector<uint64_t> words(loaded_.arguments.size() + 1);
  for (; done < loaded_.steps.size(); ++done) {
    const LoadedStep& step = loaded_.steps[done];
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
      words[i] = WordOf(loaded_.arguments[i], frame);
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
