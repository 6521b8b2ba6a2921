#ifndef TARRY_TESTS_EMULATOR_RUNNER_GRID_H_
#define TARRY_TESTS_EMULATOR_RUNNER_GRID_H_

#include <cstddef>

#include "tests/emulator/runner/builtins.h"
#include "tests/emulator/runner/job.h"

// AddressSanitizer's interface. Its header does not come with every compiler.
extern "C" void __asan_poison_memory_region(const volatile void*, size_t);
extern "C" void __asan_unpoison_memory_region(const volatile void*, size_t);

namespace tarry::emulator {

// Prints the message and ends the runner.
[[noreturn]] void Fail(const char* message);

// Runs every thread of a launch as a fiber, one cluster at a time.
//
// The order is as unfair as the hardware may be: a lane, then its warp, then
// its block, each run until they must wait, before any other gets a turn, and
// the turns are drawn afresh from the job's seed. So a missing barrier gives a
// wrong result.
void RunGrid(const Job& job, const JobLaunch& launch,
             const EmulatedKernel& kernel, const void* words);

}  // namespace tarry::emulator

#endif  // TARRY_TESTS_EMULATOR_RUNNER_GRID_H_
