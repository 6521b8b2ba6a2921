// Releases that must wait: for the device to finish with some memory, or for a
// thread that may call CUDA. Later calls into Tarry carry them out, so that
// none blocks and the user's code never runs on a thread of ours.

#ifndef TARRY_RUNTIME_DEVICE_RELEASES_H_
#define TARRY_RUNTIME_DEVICE_RELEASES_H_

#include <atomic>
#include <functional>
#include <vector>

#include "runtime/device/stream.h"
#include "runtime/os/fork.h"

namespace tarry::runtime {

class Releases {
 public:
  explicit Releases(Device& device) : device_(device) {}

  // No `release` may throw.
  void After(Stream& stream, Ticket ticket, std::function<void()> release);
  void Soon(std::function<void()> release);

  // Runs those that are due. It does not wait. While this thread's stream is
  // captured it runs none, since a call to CUDA in one could end the capture.
  void Collect() {
    if (any_.load(std::memory_order_relaxed)) CollectSome();
  }

 private:
  struct Entry {
    Stream* stream = nullptr;
    Ticket ticket = 0;
    std::function<void()> release;
  };

  void Add(Entry entry);
  void CollectSome();
  bool RunDue();

  Device& device_;
  std::atomic<bool> any_{false};
  ForkSafeMutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_DEVICE_RELEASES_H_
