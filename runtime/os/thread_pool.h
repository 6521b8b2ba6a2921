#ifndef TARRY_RUNTIME_OS_THREAD_POOL_H_
#define TARRY_RUNTIME_OS_THREAD_POOL_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace tarry::runtime::cpu {

// Calls `body`, which must not throw, on ranges that cover [0, count) once, and
// returns when all are done. The calling thread works too, and does it all if
// the process's one pool is busy with another caller.
void ParallelFor(int64_t count,
                 absl::FunctionRef<void(int64_t begin, int64_t end)> body);

// The same, but the calling thread polls for an interrupt, and then throws it
// with some of the ranges left undone.
void InterruptibleParallelFor(
    int64_t count, absl::FunctionRef<void(int64_t begin, int64_t end)> body);

// For a `body` of that which takes long: whether it may give up.
bool IsInterrupted();

// The entry points of an OpenMP run time that the program already uses.
struct OpenMp {
  void (*parallel)(void (*)(void*), void*, unsigned threads, unsigned flags);
  int (*thread_number)();
};

// From now on, and until a fork, works on its threads. They spin between jobs,
// so two pools would take each other's cores.
void ShareThreads(const OpenMp& runtime);

}  // namespace tarry::runtime::cpu

#endif  // TARRY_RUNTIME_OS_THREAD_POOL_H_
