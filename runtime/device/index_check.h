// How an index error, or any other ir::Fault that a kernel finds, reaches the
// host, with no wait and no copy in the evaluation itself.

#ifndef TARRY_RUNTIME_DEVICE_INDEX_CHECK_H_
#define TARRY_RUNTIME_DEVICE_INDEX_CHECK_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "ir/dependents.h"
#include "runtime/device/stream.h"
#include "runtime/os/fork.h"

namespace tarry::runtime {

// The word behind one run's codegen::Argument::kIndexError.
struct ErrorFlag {
  uint32_t* word = nullptr;  // In memory that the host and kernels share.
  Stream* stream = nullptr;
  Ticket ticket = 0;  // After which nothing writes the word.
  bool only_for_lost_peers = false;
};

// Whether its run is known to have ended without raising it.
inline bool IsClear(const ErrorFlag& flag) {
  return flag.stream->Finished(flag.ticket) && *flag.word == 0;
}

class ErrorFlagPool {
 public:
  // A flag whose word is zero. The caller sets its ticket after the run.
  std::shared_ptr<ErrorFlag> Take(Stream& stream);

  // Keeps the flag of a run that a host's graph has captured. No array can
  // carry it, since each launch of that graph may raise it.
  void Watch(std::shared_ptr<ErrorFlag> flag);

  // Throws, once, if a launch has raised such a flag.
  void ThrowIfGraphFailed() {
    if (watching_.load(std::memory_order_relaxed)) CheckWatched();
  }

 private:
  uint32_t* TakeWord(Backend& backend);
  void CheckWatched();

  ForkSafeMutex mutex_;
  std::deque<ErrorFlag> retired_;  // The oldest first.
  std::vector<std::shared_ptr<ErrorFlag>> watched_;
  std::atomic<bool> watching_{false};
};

// The flags of the runs that a stored value comes from, less those known to be
// clear. Null if there are none.
using IndexChecks =
    std::shared_ptr<const std::vector<std::shared_ptr<const ErrorFlag>>>;

inline IndexChecks ChecksOf(std::shared_ptr<const ErrorFlag> flag) {
  return std::make_shared<IndexChecks::element_type>(1, std::move(flag));
}

class IndexChecksBuilder {
 public:
  void Add(const IndexChecks& checks);
  void Add(std::shared_ptr<const ErrorFlag> flag);
  IndexChecks Build() &&;

 private:
  std::vector<std::shared_ptr<const ErrorFlag>> flags_;
  bool raised_ = false;
};

// Checks that concern only some of a run's outputs.
struct PartialChecks {
  const ir::PositionSet* outputs;  // Null for all.
  IndexChecks checks;
};

// The checks of each output. Empty if none has any.
std::vector<IndexChecks> ChecksOfOutputs(absl::Span<const PartialChecks> parts,
                                         size_t outputs);

IndexChecks Join(absl::Span<const IndexChecks> all);

// Waits for the runs, and gives all that they raised.
uint32_t RaisedWord(const IndexChecks& checks);
// The same, but it throws.
void ThrowIfRaised(const IndexChecks& checks);
// What the host writes to the flag of a collective that it gives up on. No
// kernel writes this bit.
inline constexpr uint32_t kPeerLost = 2;
// Set in each byte of a flag that a collective has passed on.
inline constexpr uint8_t kPassedOn = 4;
// Throws IndexError, LinAlgError or DeviceError for the first fault in a flag's
// word. The message ends with `place`.
[[noreturn]] void ThrowFault(uint32_t word, std::string_view place);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_DEVICE_INDEX_CHECK_H_
