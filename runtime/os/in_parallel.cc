#include "runtime/os/in_parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/os/host.h"
#include "runtime/os/interrupt.h"

namespace tarry::runtime {

void RunInParallel(size_t count, absl::FunctionRef<void(size_t)> task) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        task(i);
        PollForInterrupt();
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  const size_t wanted = std::min<size_t>(count, cpu::UsableProcessors());
  std::vector<std::thread> threads;
  threads.reserve(wanted);
  try {
    while (threads.size() + 1 < wanted) threads.emplace_back(work);
  } catch (const std::system_error&) {
    // The threads that did start share the work.
  }
  const Interruptible between_tasks;
  work();
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace tarry::runtime
