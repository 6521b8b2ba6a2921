// How an index error that a kernel finds reaches the host, with no wait and no
// copy in the evaluation itself.

#ifndef TARRY_RUNTIME_INDEX_CHECK_H_
#define TARRY_RUNTIME_INDEX_CHECK_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "runtime/fork.h"
#include "runtime/stream.h"

namespace tarry::runtime {

// The word behind one run's codegen::Argument::kIndexError.
struct ErrorFlag {
  uint32_t* word = nullptr;  // In memory that the host and kernels share.
  Stream* stream = nullptr;
  Ticket ticket = 0;  // After which nothing writes the word.
};

class ErrorFlagPool {
 public:
  // A flag whose word is zero. The caller sets its ticket after the run.
  std::shared_ptr<ErrorFlag> Take(Stream& stream);

 private:
  uint32_t* TakeWord(Backend& backend);

  ForkSafeMutex mutex_;
  std::deque<ErrorFlag> retired_;  // The oldest first.
};

// The flags of the runs that a stored value comes from, less those known to be
// clear. Null if there are none.
using IndexChecks =
    std::shared_ptr<const std::vector<std::shared_ptr<const ErrorFlag>>>;

class IndexChecksBuilder {
 public:
  void Add(const IndexChecks& checks);
  void Add(std::shared_ptr<const ErrorFlag> flag);
  IndexChecks Build() &&;

 private:
  std::vector<std::shared_ptr<const ErrorFlag>> flags_;
  bool raised_ = false;
};

// Waits for the runs.
bool AnyRaised(const IndexChecks& checks);
// The same, but it throws IndexError.
void ThrowIfRaised(const IndexChecks& checks);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_INDEX_CHECK_H_
