#include "runtime/lazy/outstanding.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>

#include "ir/collective.h"
#include "runtime/dist/group.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/retention.h"
#include "runtime/lazy/walk.h"
#include "runtime/os/fork.h"

namespace tarry::runtime {
namespace {

struct Outstanding {
  ForkSafeMutex mutex;
  std::vector<NodeRef> results;  // The latest token is last.
  uint64_t process = 0;          // A forked child must not run them too.
};

Outstanding& GetOutstanding() {
  static auto* const outstanding = new Outstanding;
  return *outstanding;
}

std::atomic<bool> may_have_any = false;

// Those that are stored have run. After a failure, none can.
std::vector<NodeRef> Pending(bool only_the_last = false) {
  if (!may_have_any.load(std::memory_order_acquire)) return {};
  std::vector<NodeRef> dropped;  // Destroyed after the lock is released.
  auto& [mutex, results, process] = GetOutstanding();
  const std::lock_guard lock(mutex);
  if (results.empty() || IsStored(*results.back()) ||
      dist::Group::HasFailed() || process != ForkLineage()) {
    dropped.swap(results);
    may_have_any = false;
    return {};
  }
  return only_the_last ? std::vector{results.back()} : results;
}

void Run(const std::vector<NodeRef>& results) {
  if (results.empty()) return;
  Evaluate({results.back().get()});
}

// A thread's destructors run before those of the libraries that it would need.
struct RunAtExit {
  ~RunAtExit() {
    try {
      RunOutstanding();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "tarry: %s\n", error.what());
    }
  }
};

}  // namespace

NodeRef LatestToken(Device& device) {
  std::vector<NodeRef> last = Pending(true);
  if (!last.empty() && &DeviceOf(*last[0]) == &device) return last[0];
  Run(last);
  return MakeScalar({}, bool_, device);
}

void AddOutstanding(absl::Span<Node* const> made, Node& token) {
  thread_local const RunAtExit at_exit;
  {
    auto& [mutex, results, process] = GetOutstanding();
    const std::lock_guard lock(mutex);
    for (Node* node : made) results.push_back(NodeRef::Share(node));
    results.push_back(NodeRef::Share(&token));
    process = ForkLineage();
    may_have_any = true;
  }
  if (!KeepPendingScope::IsActive()) BoundBacklog(token);
}

void ForgetStoredResults() { Pending(true); }

std::vector<NodeRef> OutstandingFor(absl::Span<Node* const> roots) {
  if (Pending(true).empty()) return {};
  const Walk walk(roots, Walk::Purpose::kInspect);
  const bool needed =
      std::ranges::any_of(walk.entries(), [](const auto& entry) {
        return !entry.stored && !entry.node->needs_placeholder() &&
               ir::Communicates(entry.operation());
      });
  return needed ? Pending() : std::vector<NodeRef>();
}

void RunOutstanding() { Run(Pending(true)); }

void RunOutstandingFor(absl::Span<Node* const> roots) {
  Run(OutstandingFor(roots));
}

}  // namespace tarry::runtime
