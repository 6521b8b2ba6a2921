#include "runtime/execute/replay.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "runtime/device/device_resources.h"
#include "runtime/os/log.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

// Fewer launches are queued about as quickly one by one.
constexpr size_t kLeastSteps = 6;
// A recording costs as much as several runs, so the same words must come this
// often before it is made, and this often before it has paid for itself.
constexpr int64_t kRunsBeforeRecording = 3;
constexpr int64_t kRunsToPayOff = 16;
// Results that take turns in the pool's buffers recur within this many runs.
constexpr size_t kMostVariants = 4;
constexpr size_t kMostStreams = 16;

// Replacing a launch's words is not promised to keep its attributes.
bool IsPatchable(const LoadedStep& step) {
  return step.kernel != nullptr && step.launch.cluster == 1 &&
         !step.launch.cooperative;
}

bool SameWords(const LoadedStep& step, const uint64_t* a, const uint64_t* b) {
  return std::equal(a + step.first_word, a + step.first_word + step.word_count,
                    b + step.first_word);
}

// Small launches overlap by themselves, and library calls only in a recording.
bool IsWorthRecording(absl::Span<const LoadedStep> steps,
                      absl::Span<const Predecessors> order) {
  if (steps.size() >= kLeastSteps) return true;
  for (int32_t i = 1; i < std::ssize(steps); ++i) {
    if (steps[i].routine != nullptr && steps[i - 1].routine != nullptr &&
        std::ranges::count(order[i], i - 1) == 0) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::unique_ptr<Replayer> Replayer::For(absl::Span<const LoadedStep> steps,
                                        std::vector<Footprint> footprints) {
  if (steps.size() < kLeastSteps &&
      !IsWorthRecording(steps, OrderSteps(footprints))) {
    return nullptr;
  }
  return std::make_unique<Replayer>(steps, std::move(footprints));
}

Replayer::Replayer(absl::Span<const LoadedStep> steps,
                   std::vector<Footprint> footprints)
    : steps_(steps), footprints_(std::move(footprints)) {}

bool Replayer::TryRun(Stream& stream, absl::Span<const uint64_t> words,
                      size_t& done) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  History* history = lock.owns_lock() ? HistoryOf(stream) : nullptr;
  if (history == nullptr) return false;
  Variant& variant = FindVariant(*history, words);
  if (++variant.runs % kRunsToPayOff == 0) history->wasted_variants = 0;
  if (variant.runs < kRunsBeforeRecording) return false;
  if (variant.segments.empty()) {
    variant.words.assign(words.begin(), words.end());
    Record(*history, variant, stream.device());
  }
  for (Segment& segment : variant.segments) {
    if (segment.recording != nullptr) {
      Replay(segment, variant, words.data(), stream);
      done = segment.end;
    }
    for (; done < segment.end; ++done) steps_[done].Run(stream, words.data());
  }
  return true;
}

Replayer::History* Replayer::HistoryOf(Stream& stream) {
  if (const auto found = histories_.find(&stream); found != histories_.end()) {
    return &found->second;
  }
  if (histories_.size() >= kMostStreams) return nullptr;
  History history = {.left_out = std::vector<bool>(steps_.size())};
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].routine != nullptr && !steps_[i].routine->recordable()) {
      history.left_out[i] = true;
    } else if (!IsPatchable(steps_[i])) {
      history.fixed.push_back(i);
    }
  }
  return &(histories_[&stream] = std::move(history));
}

Replayer::Variant& Replayer::FindVariant(History& history,
                                         absl::Span<const uint64_t> words) {
  std::list<Variant>& variants = history.variants;
  const auto found = std::ranges::find_if(variants, [&](const Variant& seen) {
    return std::ranges::all_of(history.fixed, [&](size_t i) {
      return SameWords(steps_[i], seen.words.data(), words.data());
    });
  });
  if (found != variants.end()) {
    variants.splice(variants.begin(), variants, found);
    return variants.front();
  }
  variants.push_front({.words = {words.begin(), words.end()}});
  if (variants.size() > kMostVariants) {
    if (variants.back().runs < kRunsToPayOff &&
        std::cmp_equal(++history.wasted_variants, kMostVariants)) {
      LeaveOutRestlessSteps(history);
    } else {
      variants.pop_back();
    }
  }
  return variants.front();
}

// Only those with the most different words, since a few variants may yet cover
// the others.
void Replayer::LeaveOutRestlessSteps(History& history) {
  std::vector<size_t> counts(steps_.size());
  for (const size_t i : history.fixed) {
    std::set<std::vector<uint64_t>> different;
    for (const Variant& variant : history.variants) {
      const uint64_t* first = variant.words.data() + steps_[i].first_word;
      different.emplace(first, first + steps_[i].word_count);
    }
    counts[i] = different.size();
  }
  const size_t most = std::ranges::max(counts);
  for (const size_t i : history.fixed) history.left_out[i] = counts[i] == most;
  std::erase_if(history.fixed, [&](size_t i) { return counts[i] == most; });
  history.variants.resize(1);
  history.wasted_variants = 0;
}

void Replayer::Record(const History& history, Variant& variant,
                      Device& device) {
  Stream& scratch = *device.resources().recording_stream;
  std::vector<Segment> segments;
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (i == 0 || history.left_out[i] || history.left_out[i - 1]) {
      segments.push_back({.begin = i});
    }
    segments.back().end = i + 1;
  }
  for (Segment& segment : segments) {
    const size_t count = segment.end - segment.begin;
    const absl::Span<const LoadedStep> steps =
        steps_.subspan(segment.begin, count);
    const std::vector<Predecessors> order =
        OrderSteps({&footprints_[segment.begin], count});
    if (history.left_out[segment.begin] || !IsWorthRecording(steps, order))
      continue;
    const Activity activity(Topic::kCompiles,
                            absl::StrCat("record ", count, " steps"));
    try {
      segment.recording =
          device.backend().Record(steps, variant.words.data(), order, scratch);
    } catch (const Error& error) {
      // Running the steps one by one meets the error again, if it matters.
      const Activity note(Topic::kCompiles,
                          absl::StrCat("cannot record: ", error.what()));
    }
  }
  variant.segments = std::move(segments);
}

void Replayer::Replay(Segment& segment, Variant& variant, const uint64_t* words,
                      Stream& stream) {
  int patched = 0;
  for (size_t i = segment.begin; i < segment.end; ++i) {
    const LoadedStep& step = steps_[i];
    if (SameWords(step, variant.words.data(), words)) continue;
    segment.recording->Patch(i - segment.begin, *step.kernel, step.launch,
                             words + step.first_word);
    std::copy_n(words + step.first_word, step.word_count,
                variant.words.data() + step.first_word);
    ++patched;
  }
  std::optional<Activity> activity;
  if (!steps_[0].label.empty()) {
    activity.emplace(Topic::kLaunches,
                     absl::StrCat("replay ", segment.end - segment.begin,
                                  " steps, ", patched, " with new arguments"));
  }
  segment.recording->Replay(stream);
  counters.replays.Add();
}

}  // namespace tarry::runtime
