#include "runtime/execute/repeated_plan.h"

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "runtime/device/device_resources.h"
#include "runtime/device/script.h"
#include "runtime/execute/frame.h"
#include "runtime/execute/loaded_plan.h"
#include "runtime/os/log.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

using codegen::Argument;
using codegen::BufferId;
using codegen::PlanBuffer;
using Words = absl::Span<void* const>;

// A trip round a graph's loop costs as much as several kernels, so it takes
// about this many.
constexpr size_t kStepsInRound = 32;
// Fewer are queued sooner than a recording is made.
constexpr double kLeastRecorded = 256;
constexpr size_t kMostRecordings = 8;

// A carry lives in the array that gets its last value. Unless steps update it
// in place, it takes turns between there and a spare.
class RepetitionRoutine final : public Routine {
 public:
  RepetitionRoutine(const codegen::LibraryCall& call, Device& device,
                    Caches caches)
      : loaded_(call.loop->step, *call.loop->plan, device, caches),
        buffers_(call.loop->plan->buffers),
        results_(call.loop->plan->results),
        inputs_(call.loop->step.inputs.size()),
        started_(call.loop->started),
        arrays_(call.arrays.size()),
        carries_(call.results),
        count_in_memory_(call.loop->count_in_memory),
        has_flag_(call.index_flag),
        reverse_(call.loop->reverse) {
    used_.resize(buffers_.size());
    for (const Argument& argument : loaded_.arguments) {
      if (argument.kind == Argument::kBuffer) used_[argument.index] = true;
    }
    for (const BufferId id : results_) used_[id] = true;
    Take(loaded_.arena_bytes);
    state_ = Take(sizeof(Repetition::State));
    bool_and_flag_ = Take(2 * sizeof(uint64_t));
    for (size_t i = 0; i < carries_; ++i)
      spares_.push_back(used_[1 + i] && !IsInPlace(i) ? Take(BytesOf(i)) : -1);
    for (const LoadedStep& step : loaded_.steps) {
      const auto* inner =
          dynamic_cast<const RepetitionRoutine*>(step.routine.get());
      nests_ |= inner != nullptr;
      if (inner != nullptr
              ? !inner->may_record_
              : step.routine != nullptr && !step.routine->recordable())
        may_record_ = false;
    }
    if (!loaded_.steps.empty() && loaded_.footprints.empty())
      may_record_ = false;
    if (!device.backend().records_scripts()) may_record_ = false;
  }

  int64_t workspace_bytes() const override { return workspace_bytes_; }
  bool recordable() const override { return false; }

  void Run(Stream& stream, Words words, double,
           void* workspace) const override {
    const bool captured = stream.CaptureId() != 0;
    Script script;
    // A captured graph may run beside anything, so it has counters of its own.
    void* counters = stream.immediate() ? nullptr : stream.KernelCounters();
    if (captured) {
      const BufferRef own = stream.device().resources().memory.Allocate(
          codegen::kCounterCount * sizeof(uint32_t), stream);
      stream.KeepForCapture(std::make_shared<BufferRef>(own));
      stream.Clear(counters = own->data(), own->bytes());
    }
    Start(words, script);
    RunScript(script, stream);
    script = {{Bind(words, static_cast<std::byte*>(workspace), counters)}};
    if (captured) {
      if (!may_record_)
        throw DeviceError(
            "a CUDA graph cannot capture a loop that needs the host for each "
            "step");
      Record(script, stream);
    } else if (!may_record_ || QueuedSteps(script) < kLeastRecorded ||
               // compute-sanitizer loses track of memory in WHILE nodes.
               stream.device().resources().memory.exact() ||
               !Replay(script, words, workspace, stream)) {
      RunScript(script, stream);
    }
  }

 private:
  struct Recorded {
    std::vector<const void*> key;
    std::unique_ptr<Recording> recording;
  };

  int64_t Take(int64_t bytes) {
    return std::exchange(
        workspace_bytes_,
        workspace_bytes_ + ir::RoundUp(bytes, codegen::kBufferAlignment));
  }
  bool IsInPlace(size_t carry) const {
    return std::cmp_equal(results_[carry], 1 + carry);
  }
  int64_t BytesOf(size_t carry) const { return buffers_[1 + carry].bytes; }
  void* HomeOf(Words words, size_t carry) const {
    return words[arrays_ - carries_ + carry];
  }

  void Start(Words words, Script& script) const {
    const bool runs =
        !count_in_memory_ && std::bit_cast<int64_t>(words[arrays_]) > 0;
    for (size_t i = 0; i < started_; ++i) {
      void* first = words[size_t{count_in_memory_} + i];
      if ((used_[1 + i] || !runs) && first != HomeOf(words, i))
        script.push_back({MemoryCopy{HomeOf(words, i), first, BytesOf(i)}});
    }
  }

  Repetition Bind(Words words, std::byte* workspace, void* counters) const {
    Repetition loop = {
        .state = reinterpret_cast<Repetition::State*>(workspace + state_),
        .reverse = reverse_,
        .reads_position = used_[0]};
    if (count_in_memory_) loop.count_at = words[0];
    if (!count_in_memory_) loop.count = std::bit_cast<int64_t>(words[arrays_]);
    if (results_.size() > carries_) loop.goes_on = workspace + bool_and_flag_;
    const bool in_rounds = may_record_ && !nests_ && loop.goes_on == nullptr;
    const size_t pairs =
        in_rounds
            ? std::clamp<size_t>(kStepsInRound / (2 * loaded_.steps.size() + 1),
                                 1, Repetition::kMostSteps / 2)
            : 1;
    for (size_t turn = 0; turn < 2 * pairs; ++turn)
      loop.steps.push_back(BindStep(words, workspace, counters, loop, turn));
    for (size_t i = 0; i < carries_; ++i) {
      if (spares_[i] >= 0)
        loop.restore.push_back(
            {MemoryCopy{HomeOf(words, i), workspace + spares_[i], BytesOf(i)}});
    }
    return loop;
  }

  Script BindStep(Words words, std::byte* workspace, void* counters,
                  const Repetition& loop, size_t turn) const {
    const auto place = [&](size_t output, size_t at) {
      if (output == carries_) return workspace + bool_and_flag_;
      return spares_[output] >= 0 && at % 2 != 0
                 ? workspace + spares_[output]
                 : static_cast<std::byte*>(HomeOf(words, output));
    };
    std::vector<ir::Literal> scalars;
    for (void* word : words.subspan(arrays_ + size_t{!count_in_memory_}))
      scalars.push_back({std::bit_cast<uint64_t>(word)});
    Frame frame = {scalars, decltype(Frame::addresses)(buffers_.size()),
                   workspace, counters};
    frame.addresses[0] =
        reinterpret_cast<std::byte*>(loop.state->positions + turn);
    for (size_t id = 1; id < buffers_.size(); ++id) {
      frame.addresses[id] =
          id <= carries_ ? place(id - 1, turn)
          : id < inputs_
              ? static_cast<std::byte*>(words[size_t{count_in_memory_} +
                                              started_ + id - 1 - carries_])
              : workspace + buffers_[id].offset;
    }
    for (size_t i = results_.size(); i-- > 0;) {
      if (buffers_[results_[i]].kind == PlanBuffer::kResult)
        frame.addresses[results_[i]] = place(i, turn + 1);
    }
    // Positions are always in range, so a flag is only for the user's indices.
    const uint64_t flag =
        Word(has_flag_ ? words.back()
                       : workspace + bool_and_flag_ + sizeof(uint64_t));
    Script script;
    for (LoadedStep step : loaded_.steps) {
      std::vector<uint64_t> own;
      for (const Argument& argument :
           absl::MakeSpan(loaded_.arguments)
               .subspan(std::exchange(step.first_word, 0), step.word_count)) {
        own.push_back(argument.kind == Argument::kIndexError
                          ? flag
                          : WordOf(argument, frame));
      }
      if (const auto* inner =
              dynamic_cast<const RepetitionRoutine*>(step.routine.get())) {
        std::vector<void*> theirs(own.size() - 2);
        std::transform(
            own.begin(), own.end() - 2, theirs.begin(),
            [](uint64_t word) { return std::bit_cast<void*>(word); });
        inner->Start(theirs, script);
        script.push_back({inner->Bind(
            theirs, std::bit_cast<std::byte*>(own.back()), counters)});
      } else {
        own.push_back(0);  // A kernel with no arguments still takes one word.
        script.push_back({BoundStep{std::move(step), std::move(own)}});
      }
    }
    for (size_t i = 0; i < results_.size(); ++i) {
      const std::byte* result = frame.addresses[results_[i]];
      if (result != place(i, turn + 1))
        script.push_back({MemoryCopy{place(i, turn + 1), result,
                                     buffers_[results_[i]].bytes}});
    }
    return script;
  }

  static std::unique_ptr<Recording> Record(const Script& script,
                                           Stream& stream) {
    const Activity activity(Topic::kCompiles, "record a loop");
    return stream.device().backend().RecordScript(
        script, stream, *stream.device().resources().recording_stream);
  }

  bool Replay(const Script& script, Words words, const void* workspace,
              Stream& stream) const {
    std::vector<const void*> key = {&stream, workspace};
    if (count_in_memory_) key.push_back(words[0]);
    key.insert(key.end(), words.begin() + int{count_in_memory_} + started_,
               words.end());
    const std::lock_guard lock(mutex_);
    if (const auto found = std::ranges::find(recorded_, key, &Recorded::key);
        found != recorded_.end()) {
      recorded_.splice(recorded_.begin(), recorded_, found);
    } else {
      try {
        recorded_.push_front({std::move(key), Record(script, stream)});
      } catch (const Error& error) {
        // Running the steps one by one meets the error again, if it matters.
        const Activity note(Topic::kCompiles,
                            absl::StrCat("cannot record: ", error.what()));
        may_record_ = false;
        return false;
      }
      if (recorded_.size() > kMostRecordings) recorded_.pop_back();
    }
    recorded_.front().recording->Replay(stream);
    counters.replays.Add();
    return true;
  }

  const LoadedPlan loaded_;
  const std::vector<PlanBuffer> buffers_;
  const std::vector<BufferId> results_;
  const size_t inputs_;
  const size_t started_;
  const size_t arrays_;
  const size_t carries_;
  const bool count_in_memory_;
  const bool has_flag_;
  const bool reverse_;
  bool nests_ = false;
  std::vector<bool> used_;  // For each buffer.
  // Offsets in the workspace, which starts with the step's arena.
  int64_t state_ = 0;
  int64_t bool_and_flag_ = 0;
  std::vector<int64_t> spares_;  // Or -1.
  int64_t workspace_bytes_ = 0;
  mutable std::atomic<bool> may_record_ = true;
  mutable std::mutex mutex_;
  mutable std::list<Recorded> recorded_;  // The most recently used first.
};

}  // namespace

std::shared_ptr<const Routine> PrepareRepetition(
    const codegen::LibraryCall& call, Device& device, Caches caches) {
  return std::make_shared<RepetitionRoutine>(call, device, caches);
}

}  // namespace tarry::runtime
