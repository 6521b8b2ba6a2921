#include "runtime/index_check.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "runtime/device.h"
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

bool AnyRaised(const IndexChecks& checks) {
  if (checks == nullptr) return false;
  for (const auto& flag : *checks) {
    if (!flag->stream->Finished(flag->ticket)) flag->stream->Synchronize();
    if (*flag->word != 0) return true;
  }
  return false;
}

void ThrowIfRaised(const IndexChecks& checks) {
  if (AnyRaised(checks)) {
    throw IndexError(
        "an index read from an array was out of range, in the evaluation of "
        "this array or of one that it was computed from");
  }
}

}  // namespace tarry::runtime
