#include "runtime/device/releases.h"

#include <algorithm>
#include <iterator>
#include <mutex>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "runtime/device/device.h"
#include "tarry/error.h"

namespace tarry::runtime {

void Releases::After(Stream& stream, Ticket ticket,
                     std::function<void()> release) {
  Add({&stream, ticket, std::move(release)});
}

void Releases::Soon(std::function<void()> release) {
  Add({.release = std::move(release)});
}

void Releases::Add(Entry entry) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(std::move(entry));
  any_ = true;
}

void Releases::CollectSome() {
  absl::InlinedVector<Stream*, 4> busy;
  {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_) {
      if (entry.stream != nullptr && !entry.stream->Finished(entry.ticket) &&
          std::ranges::count(busy, entry.stream) == 0) {
        busy.push_back(entry.stream);
      }
    }
  }
  try {
    if (CurrentStream(device_).CaptureId() != 0) return;
    for (Stream* stream : busy) stream->Poll();
  } catch (const Error&) {
    // The next call that needs the device reports that.
  }
  // Dropping what a captured graph kept makes further releases due.
  if (RunDue()) RunDue();
}

bool Releases::RunDue() {
  std::vector<Entry> due;
  {
    const std::lock_guard lock(mutex_);
    const auto first = std::stable_partition(
        entries_.begin(), entries_.end(), [](const Entry& entry) {
          return entry.stream != nullptr &&
                 !entry.stream->Finished(entry.ticket);
        });
    due.assign(std::make_move_iterator(first),
               std::make_move_iterator(entries_.end()));
    entries_.erase(first, entries_.end());
    any_ = !entries_.empty();
  }
  for (const Entry& entry : due) entry.release();
  return !due.empty();
}

}  // namespace tarry::runtime
