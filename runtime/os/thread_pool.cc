#include "runtime/os/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/os/fork.h"
#include "runtime/os/host.h"
#include "runtime/os/interrupt.h"

namespace tarry::runtime::cpu {
namespace {

using Body = absl::FunctionRef<void(int64_t, int64_t)>;

// Bridges the gap between the kernels of a loop, since waking a thread takes
// tens of microseconds, and is too short to matter to an idle program.
constexpr std::chrono::microseconds kSpinTime(300);

// Each share is taken in this many pieces, so that others can help with it.
constexpr int64_t kPiecesPerShare = 16;

// Kernels keep their tiles on the stack.
constexpr size_t kStackBytes = 8 << 20;

// Whether `done` came true within kSpinTime.
bool SpinUntil(absl::FunctionRef<bool()> done) {
  constexpr int kSpinsPerClockRead = 64;
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int spin = 0; spin < kSpinsPerClockRead; ++spin) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

struct Interruption {
  std::atomic<bool> stopped = false;
  std::exception_ptr cause = nullptr;
};

// Of the job that this thread is working on, if that can be interrupted.
constinit thread_local Interruption* interruption = nullptr;
constexpr timespec kPollingPause = {.tv_nsec = 50'000'000};

// A word that threads can wait on. It keeps no state in the C library, so a
// fork cannot leave it half-changed.
class Signal {
 public:
  std::atomic<uint32_t> word{0};

  void AwaitChange(uint32_t seen) {
    if (SpinUntil([&] { return word.load() != seen; })) return;
    ++sleepers_;
    while (word.load() == seen) {
      syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen,
              interruption != nullptr ? &kPollingPause : nullptr);
      IsInterrupted();
    }
    --sleepers_;
  }

  void Wake(int threads) {
    if (sleepers_.load() > 0) {
      syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads);
    }
  }

 private:
  std::atomic<int> sleepers_{0};
};

// Each thread starts on the same share of every job, so that its data stays in
// its cache from one kernel to the next, and then helps with the others. The
// caller never waits for a thread that has not joined in.
class Pool {
 public:
  explicit Pool(int threads) : shares_(threads) {}

  void Use(const OpenMp& runtime) { openmp_ = new OpenMp(runtime); }

  int generation() const { return generation_; }

  bool TryRun(int64_t count, Body body) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    body_ = &body;
    used_shares_ = std::min<int64_t>(count, shares_.size());
    piece_ = std::max<int64_t>(count / (used_shares_ * kPiecesPerShare), 1);
    for (int64_t i = 0, start = 0; i < used_shares_; ++i) {
      shares_[i].next.store(start, std::memory_order_relaxed);
      start += count / used_shares_ + (i < count % used_shares_ ? 1 : 0);
      shares_[i].end = start;
    }
    helpers_.word = kOpen;
    if (const OpenMp* runtime = openmp_) {
      runtime->parallel(&Pool::Visit, this, 0, 0);
    } else {
      if (!std::exchange(has_threads_, true)) StartThreads();
      ++jobs_.word;
      jobs_.Wake(static_cast<int>(used_shares_) - 1);
      Lead();
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  // In `helpers_`, above the number of threads that are inside the job.
  static constexpr uint32_t kOpen = 1 << 30;

  struct alignas(128) Share {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
  };

  void StartThreads() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    // The program's signals go to the program's own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) {
      sigdelset(&all, fault);
    }
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (size_t i = 1; i < shares_.size(); ++i) {
      // If one cannot start, the others take its share.
      pthread_t thread;
      pthread_create(&thread, &attributes, &Pool::Serve, this);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    pthread_attr_destroy(&attributes);
  }

  static void* Serve(void* argument) {
    Pool& pool = *static_cast<Pool*>(argument);
    pthread_setname_np(pthread_self(), "tarry");
    const int index = ++pool.started_;
    while (true) {
      const uint32_t job = pool.jobs_.word;
      pool.Help(index);
      pool.jobs_.AwaitChange(job);
    }
  }

  static void Visit(void* argument) {
    Pool& pool = *static_cast<Pool*>(argument);
    const int index = pool.openmp_.load()->thread_number();
    if (index == 0) {
      pool.Lead();
    } else if (index < pool.used_shares_) {
      pool.Help(index);
    }
  }

  void Lead() {
    Work(0);
    for (uint32_t left = helpers_.word -= kOpen; left != 0;
         left = helpers_.word) {
      helpers_.AwaitChange(left);
    }
  }

  void Help(int index) {
    if (!Join()) return;
    Work(index);
    if (--helpers_.word == 0) helpers_.Wake(1);
  }

  bool Join() {
    uint32_t seen = helpers_.word;
    while (seen >= kOpen) {
      if (helpers_.word.compare_exchange_weak(seen, seen + 1)) return true;
    }
    return false;
  }

  void Work(int index) {
    for (int64_t i = 0; i < used_shares_; ++i) {
      Share& share = shares_[(index + i) % used_shares_];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t begin =
            share.next.fetch_add(piece_, std::memory_order_relaxed);
        if (begin >= share.end) break;
        (*body_)(begin, std::min(begin + piece_, share.end));
      }
    }
  }

  const int generation_ = ForkGeneration();
  std::atomic<const OpenMp*> openmp_{nullptr};
  bool has_threads_ = false;
  std::atomic<int> started_{0};
  std::atomic<bool> busy_{false};
  // The job, written only while it is closed and nobody is inside.
  std::vector<Share> shares_;
  const Body* body_ = nullptr;
  int64_t used_shares_ = 0;
  int64_t piece_ = 1;
  alignas(128) Signal jobs_;
  alignas(128) Signal helpers_;
};

// Never destroyed, so that exit need not stop it. A forked child has none of
// its parent's threads, and starts a pool of its own.
Pool& GetPool() {
  static std::atomic<Pool*> current = nullptr;
  const auto usable = [](const Pool* pool) {
    return pool != nullptr && pool->generation() == ForkGeneration();
  };
  if (Pool* pool = current.load(); usable(pool)) return *pool;
  static auto* const mutex = new ForkSafeMutex;
  const int threads = ThreadCount();
  std::lock_guard lock(*mutex);
  if (!usable(current.load())) current = new Pool(threads);
  return *current.load();
}

}  // namespace

void ParallelFor(int64_t count, Body body) {
  if (count <= 0) return;
  if (count == 1 || ThreadCount() == 1 || !GetPool().TryRun(count, body)) {
    body(0, count);
  }
}

void ShareThreads(const OpenMp& runtime) { GetPool().Use(runtime); }

void InterruptibleParallelFor(int64_t count, Body body) {
  if (!Interruptible::IsActive()) return ParallelFor(count, body);
  Interruption own;
  Interruption* const outer = std::exchange(interruption, &own);
  ParallelFor(count, [&](int64_t begin, int64_t end) {
    Interruption* const before = std::exchange(interruption, &own);
    for (; begin < end && (count == 1 || !IsInterrupted()); ++begin)
      body(begin, begin + 1);
    interruption = before;
  });
  interruption = outer;
  if (own.cause) std::rethrow_exception(own.cause);
}

bool IsInterrupted() {
  if (interruption == nullptr) return false;
  try {
    // Only the job's caller is interruptible.
    if (!interruption->stopped.load(std::memory_order_relaxed))
      PollForInterrupt();
  } catch (...) {
    interruption->cause = std::current_exception();
    interruption->stopped = true;
  }
  return interruption->stopped.load(std::memory_order_relaxed);
}

}  // namespace tarry::runtime::cpu
