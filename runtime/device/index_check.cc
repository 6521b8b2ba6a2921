#include "runtime/device/index_check.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "runtime/device/device.h"
#include "tarry/error.h"

namespace tarry::runtime {
namespace {

constexpr int kWordsPerPage = 1024;

// A loop that never waits would gather flags for ever. From this many on, the
// device is asked how far it has come.
constexpr size_t kFlagsBeforePolling = 32;

}  // namespace

std::shared_ptr<ErrorFlag> ErrorFlagPool::Take(Stream& stream) {
  uint32_t* word = TakeWord(stream.device().backend());
  *word = 0;
  return {new ErrorFlag{word, &stream}, [this](ErrorFlag* flag) {
            const std::unique_ptr<ErrorFlag> owner(flag);
            std::lock_guard lock(mutex_);
            retired_.push_back(*flag);
          }};
}

uint32_t* ErrorFlagPool::TakeWord(Backend& backend) {
  Stream* busy = nullptr;
  {
    std::lock_guard lock(mutex_);
    if (!retired_.empty()) {
      const ErrorFlag oldest = retired_.front();
      if (oldest.stream == nullptr || oldest.stream->Finished(oldest.ticket)) {
        retired_.pop_front();
        return oldest.word;
      }
      busy = oldest.stream;
    }
  }
  if (busy != nullptr) busy->Poll();
  auto* page = static_cast<uint32_t*>(
      backend.AllocateShared(kWordsPerPage * sizeof(uint32_t)));
  std::lock_guard lock(mutex_);
  for (int i = 1; i < kWordsPerPage; ++i) retired_.push_front({page + i});
  return page;
}

void ErrorFlagPool::Watch(std::shared_ptr<ErrorFlag> flag) {
  const std::lock_guard lock(mutex_);
  watched_.push_back(std::move(flag));
  watching_ = true;
}

void ErrorFlagPool::CheckWatched() {
  uint32_t raised = 0;
  {
    std::vector<std::shared_ptr<ErrorFlag>> dropped;  // They take the lock.
    const std::lock_guard lock(mutex_);
    for (std::shared_ptr<ErrorFlag>& flag : watched_) {
      const bool graph_is_gone = flag.use_count() == 1;
      std::atomic_ref word(*flag->word);
      if (word.load() != 0) raised |= word.exchange(0);
      if (graph_is_gone) dropped.push_back(std::move(flag));
    }
    if (!dropped.empty()) std::erase(watched_, nullptr);
    watching_ = !watched_.empty();
  }
  if (raised != 0)
    ThrowFault(raised, "in an earlier launch of a captured CUDA graph");
}

void IndexChecksBuilder::Add(const IndexChecks& checks) {
  if (checks == nullptr) return;
  for (const auto& flag : *checks) Add(flag);
}

void IndexChecksBuilder::Add(std::shared_ptr<const ErrorFlag> flag) {
  if (raised_) return;
  if (flag->stream->Finished(flag->ticket)) {
    if (*flag->word == 0) return;
    raised_ = true;
    flags_.clear();
  }
  flags_.push_back(std::move(flag));
}

IndexChecks IndexChecksBuilder::Build() && {
  if (flags_.empty()) return nullptr;
  std::sort(flags_.begin(), flags_.end());
  flags_.erase(std::unique(flags_.begin(), flags_.end()), flags_.end());
  if (flags_.size() >= kFlagsBeforePolling) {
    Stream* polled = nullptr;
    for (const auto& flag : flags_) {
      if (std::exchange(polled, flag->stream) != flag->stream) polled->Poll();
    }
  }
  return std::make_shared<IndexChecks::element_type>(std::move(flags_));
}

std::vector<IndexChecks> ChecksOfOutputs(absl::Span<const PartialChecks> parts,
                                         size_t outputs) {
  // Many inputs come from one run, and many outputs from the same inputs.
  struct Source {
    IndexChecks checks;
    ir::PositionSet reached;
    bool reaches_all = false;
  };
  std::vector<Source> sources;
  absl::flat_hash_map<const void*, size_t> positions;
  for (const auto& [reached, checks] : parts) {
    if (std::ranges::all_of(*checks,
                            [](const auto& flag) { return IsClear(*flag); }))
      continue;
    const auto [it, added] =
        positions.try_emplace(checks.get(), sources.size());
    Source& source =
        added ? sources.emplace_back(Source{checks}) : sources[it->second];
    if (reached == nullptr) {
      source.reaches_all = true;
    } else {
      source.reached.Add(*reached);
    }
  }
  if (sources.empty()) return {};
  std::vector<IndexChecks> each(outputs);
  absl::flat_hash_map<std::string, IndexChecks> joined;
  std::string which(sources.size(), 0);
  for (size_t i = 0; i < outputs; ++i) {
    for (size_t k = 0; k < sources.size(); ++k) {
      which[k] = static_cast<char>(sources[k].reaches_all ||
                                   sources[k].reached.Has(i));
    }
    const auto [it, added] = joined.try_emplace(which);
    if (added) {
      IndexChecksBuilder builder;
      for (size_t k = 0; k < sources.size(); ++k) {
        if (which[k] != 0) builder.Add(sources[k].checks);
      }
      it->second = std::move(builder).Build();
    }
    each[i] = it->second;
  }
  return each;
}

IndexChecks Join(absl::Span<const IndexChecks> all) {
  IndexChecksBuilder builder;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i == 0 || all[i] != all[i - 1]) builder.Add(all[i]);
  }
  return std::move(builder).Build();
}

uint32_t RaisedWord(const IndexChecks& checks) {
  if (checks == nullptr) return 0;
  uint32_t raised = 0;
  for (const auto& flag : *checks) {
    if (!flag->stream->Finished(flag->ticket)) flag->stream->Synchronize();
    raised |= *flag->word;
  }
  return raised;
}

void ThrowIfRaised(const IndexChecks& checks) {
  if (const uint32_t word = RaisedWord(checks)) {
    ThrowFault(
        word,
        "in the evaluation of this array or of one that it was computed from");
  }
}

void ThrowFault(uint32_t word, std::string_view place) {
  constexpr std::string_view kCauses[] = {
      "an index read from an array was out of range",
      "a matrix that was to be solved with or inverted was singular",
      "a matrix that was given to cholesky was not positive definite",
      "the eigenvalues or singular values of a matrix did not converge, or it "
      "held NaN or infinity"};
  if ((word & kPeerLost) != 0) {
    throw DeviceError(absl::StrCat(
        "a collective did not finish, since another rank failed or took longer "
        "than TARRY_DIST_TIMEOUT, ",
        place));
  }
  const int fault = std::countr_zero(word) / 8;
  const bool passed_on = (word >> 8 * fault & kPassedOn) != 0;
  const std::string message = absl::StrCat(
      kCauses[fault], passed_on ? " on one of the ranks, " : ", ", place);
  if (static_cast<ir::Fault>(fault) == ir::Fault::kIndex)
    throw IndexError(message);
  throw LinAlgError(message);
}

}  // namespace tarry::runtime
