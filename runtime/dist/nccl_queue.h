#ifndef TARRY_RUNTIME_DIST_NCCL_QUEUE_H_
#define TARRY_RUNTIME_DIST_NCCL_QUEUE_H_

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/dist/flag_merger.h"
#include "runtime/dist/links.h"

namespace tarry::runtime::dist {

// The stream on which all of a GPU's collectives run, since those of two
// communicators could otherwise wait for each other.
//
// NCCL's kernels wait for a dead peer for ever. So a thread watches, and if the
// oldest outlasts the timeout or NCCL reports an error, it spoils the results
// of all that are queued, and then aborts the communicators.
class NcclQueue {
 public:
  struct Entry {
    // As for Transport. The flag may be null.
    const void* result;
    uint32_t* flag;
    std::vector<IndexChecks> read;         // Kept until it ends.
    std::shared_ptr<Event> end = nullptr;  // Null while it is being launched.
  };

  static NcclQueue& Of(Device& device);

  Stream& stream() { return *stream_; }
  // Compiles its kernel when it is first needed.
  FlagMerger& merger();
  void Adopt(void* communicator);

  // `launch` gets the stream's handle.
  void Start(Stream& after, Entry entry, absl::FunctionRef<void(void*)> launch);
  void Await(const void* result, Stream& stream);

  // Throws DeviceError if it has given up.
  void Check();

  // Waits for all that is queued, and ends the thread.
  void Drain();
  void Close();

 private:
  explicit NcclQueue(Device& device);

  void Watch();
  bool IsStuck();
  void ThrowIfAborted() const;

  const std::shared_ptr<Stream> stream_;
  std::optional<FlagMerger> merger_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<void*> communicators_;
  std::deque<Entry> queued_;
  Clock::time_point deadline_;  // Of the oldest.
  bool aborted_ = false;
  bool ending_ = false;
  std::thread watcher_;
};

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_NCCL_QUEUE_H_
