#ifndef TARRY_RUNTIME_DIST_GROUP_H_
#define TARRY_RUNTIME_DIST_GROUP_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/cache/digest.h"
#include "runtime/dist/links.h"

namespace tarry::runtime::dist {

// What a rank is about to do.
struct Proposal {
  std::string text;  // Of the first transfer.
  Digest first;
  Digest all;  // Of all those that it would start at once.

  static Proposal Of(std::string text);
};

// Processes that take part in the same collectives. Groups live until the
// process ends, and graphs name them by number.
//
// Before each transfer the hosts compare what they are about to do, since
// neither NCCL nor MPI notices a difference. After any failure, the ranks no
// longer know where the others are, so every group refuses further work.
class Group {
 public:
  struct Parts {
    int rank = 0;
    int size = 1;
    // These are null for one rank, or for a group that is only explained.
    Device* device = nullptr;
    std::shared_ptr<Channel> channel = nullptr;
    std::unique_ptr<Transport> transport = nullptr;
    // Whether the channel is still there when the process ends, for the ranks
    // to wait for each other.
    bool meets_at_exit = false;
  };

  static Group& Add(Parts parts);
  // Throws ValueError if there is none.
  static Group& Numbered(int64_t number);

  int number() const { return number_; }
  int rank() const { return parts_.rank; }
  int size() const { return parts_.size; }
  // Null unless it has several ranks that exist.
  Device* device() const { return parts_.device; }

  // `proposals[i]` is for the transfers from i on. `flag` gets the faults of
  // every rank's current Suspects.
  void Start(absl::Span<const Transfer> transfers,
             absl::Span<const Proposal> proposals, Stream& stream,
             uint32_t* flag);
  void Await(const void* result, Stream& stream);

  // Returns once every rank has called it with this text.
  void Meet(std::string text);

  // The ranks that give one color, in the order of their keys.
  Group& Split(int color, int key);

  // For a run that stopped among its collectives. Work on `stream` follows
  // those that had started.
  static void Abandon(Stream& stream) noexcept;
  static bool HasFailed();

 private:
  Group(Parts parts, int number);

  struct Agreement {
    bool whole;    // All ranks would start the same transfers.
    bool suspect;  // Some rank said so.
  };

  // Throws ValueError if the ranks differ even in the first transfer.
  Agreement Agree(const Proposal& proposal, Clock::time_point deadline,
                  bool suspect = false);
  // Runs `talk` under the process's one lock, and remembers if it fails.
  void Talk(absl::FunctionRef<void()> talk);
  static void CloseAll();

  Parts parts_;
  const int number_;
  std::vector<int> processes_;  // Of each rank, as the channel numbers them.
  Digest name_;                 // The same on all its ranks.
  int splits_ = 0;
};

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_GROUP_H_
