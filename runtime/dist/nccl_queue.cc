#include "runtime/dist/nccl_queue.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "runtime/device/device.h"
#include "runtime/device/index_check.h"
#include "runtime/dist/nccl_library.h"
#include "tarry/error.h"

namespace tarry::runtime::dist {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod(50);
constexpr int kInProgress = 7;  // An ncclResult_t that is no error.

}  // namespace

NcclQueue& NcclQueue::Of(Device& device) {
  static auto* const mutex = new std::mutex;
  static auto* const queues = new std::map<Device*, NcclQueue*>;
  const std::lock_guard lock(*mutex);
  NcclQueue*& queue = (*queues)[&device];
  if (queue == nullptr) queue = new NcclQueue(device);
  return *queue;
}

NcclQueue::NcclQueue(Device& device)
    : stream_(NewStream(device)), watcher_([this] { Watch(); }) {}

FlagMerger& NcclQueue::merger() {
  if (!merger_) merger_.emplace(*stream_);
  return *merger_;
}

void NcclQueue::Adopt(void* communicator) {
  const std::lock_guard lock(mutex_);
  communicators_.push_back(communicator);
}

void NcclQueue::ThrowIfAborted() const {
  if (aborted_) ThrowLate("NCCL lost a rank, or a collective did not finish");
}

void NcclQueue::Check() {
  const std::lock_guard lock(mutex_);
  ThrowIfAborted();
}

void NcclQueue::Start(Stream& after, Entry entry,
                      absl::FunctionRef<void(void*)> launch) {
  stream_->WaitFor(after);
  std::unique_lock lock(mutex_);
  ThrowIfAborted();
  if (queued_.empty()) deadline_ = Deadline();
  queued_.push_back(std::move(entry));
  // A first use connects to the peers, and so may hang too.
  lock.unlock();
  absl::Cleanup forget = [&] {
    if (!lock.owns_lock()) lock.lock();
    queued_.pop_back();
  };
  stream_->Call(launch);
  std::shared_ptr<Event> end = stream_->RecordEvent();
  lock.lock();
  queued_.back().end = std::move(end);
  std::move(forget).Cancel();
  ThrowIfAborted();
}

void NcclQueue::Await(const void* result, Stream& stream) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::find_if(queued_.rbegin(), queued_.rend(), [&](const Entry& entry) {
        return entry.end != nullptr &&
               (result == nullptr || entry.result == result);
      });
  if (found != queued_.rend()) stream.WaitFor(*found->end);
}

bool NcclQueue::IsStuck() {
  while (!queued_.empty() && queued_.front().end != nullptr &&
         queued_.front().end->Reached()) {
    queued_.pop_front();
    deadline_ = Deadline();
  }
  if (queued_.empty()) return false;
  return Clock::now() > deadline_ ||
         std::ranges::any_of(communicators_, [](void* communicator) {
           int status = 0;
           GetNccl().CommGetAsyncError(communicator, &status);
           return status != 0 && status != kInProgress;
         });
}

void NcclQueue::Watch() {
  std::unique_lock lock(mutex_);
  try {
    while (!IsStuck()) {
      if (woken_.wait_for(lock, kWatchPeriod, [&] { return ending_; })) return;
    }
  } catch (const Error&) {
    // The device has failed, which whoever reads from it is told.
  }
  aborted_ = true;
  for (const Entry& entry : queued_) {
    if (entry.flag != nullptr) *entry.flag = kPeerLost;
  }
  lock.unlock();
  Close();
}

void NcclQueue::Drain() {
  const absl::Cleanup end = [&] {
    if (!watcher_.joinable()) return;
    {
      const std::lock_guard lock(mutex_);
      ending_ = true;
    }
    woken_.notify_one();
    watcher_.join();
  };
  stream_->Synchronize();
}

// Aborting one may wait for a kernel that is queued behind another's.
void NcclQueue::Close() {
  std::vector<std::jthread> aborts;
  const std::lock_guard lock(mutex_);
  for (void* communicator : std::exchange(communicators_, {}))
    aborts.emplace_back(GetNccl().CommAbort, communicator);
}

}  // namespace tarry::runtime::dist
