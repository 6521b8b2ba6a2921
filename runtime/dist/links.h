// The two ways in which processes talk: short messages between their hosts, and
// arrays between their devices.

#ifndef TARRY_RUNTIME_DIST_LINKS_H_
#define TARRY_RUNTIME_DIST_LINKS_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "ir/collective.h"
#include "runtime/device/stream.h"
#include "runtime/dist/suspects.h"

namespace tarry::runtime::dist {

using Clock = std::chrono::steady_clock;

// TARRY_DIST_TIMEOUT from now.
Clock::time_point Deadline();
// Throws DeviceError: "`what` within 600 s", and how to allow more.
[[noreturn]] void ThrowLate(std::string_view what);

// It joins all the processes that started together, and numbers them as their
// first group does. Groups split from that share it, so that two ranks that
// take their groups in different orders still hear each other.
class Channel {
 public:
  virtual ~Channel() = default;

  // Sends to one process, and returns as many bytes from another. Throws
  // DeviceError if that one is gone or late.
  virtual std::string Exchange(int to, std::string_view message, int from,
                               Clock::time_point deadline) = 0;
};

struct Transfer {
  ir::Collective::Item item;
  DType dtype = f32;
  // Of the operand, or of one rank's share of it if it has an axis of ranks.
  int64_t count = 0;
  const void* operand = nullptr;
  void* result = nullptr;

  // Gives each rank the faults in all ranks' words.
  static Transfer OfFaults(const void* own, void* all) {
    return {{ir::Collective::kAllReduce, ir::Collective::kMax},
            u8,
            sizeof(uint32_t),
            own,
            all};
  }
};

// One group's communicator. Every rank has agreed to each call.
class Transport {
 public:
  virtual ~Transport() = default;

  // On the CPU it returns when they are done. On a GPU they start after the
  // work on `stream`, and run beside it. If they never end, kPeerLost goes to
  // `flag`. If the ranks give `suspects`, so do the faults of them all.
  virtual void Start(absl::Span<const Transfer> transfers, Stream& stream,
                     uint32_t* flag, const Suspects* suspects) = 0;
  // Later work on `stream` follows the transfer into `result`, and all before
  // it. Null stands for the latest.
  virtual void Await(const void* /*result*/, Stream& /*stream*/) {}

  virtual std::unique_ptr<Transport> Split(int color, int rank) = 0;

  // At the end of the process: waits for this rank's transfers, and then, once
  // all ranks have, lets go of the library.
  virtual void Drain() {}
  virtual void Close() {}
};

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_LINKS_H_
