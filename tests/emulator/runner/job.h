// The file that the emulator gives its runner: a Job, the device's memory,
// then the steps. The runner maps the file and works on it in place. Every
// position is a byte offset from the start of the file.

#ifndef TARRY_TESTS_EMULATOR_RUNNER_JOB_H_
#define TARRY_TESTS_EMULATOR_RUNNER_JOB_H_

#include <cstdint>

namespace tarry::emulator {

struct Extent {
  int64_t start = 0;
  int64_t bytes = 0;
};

struct JobArgument {
  // If `is_address`, `word` is a position and the kernel may touch `buffer`.
  bool is_address = false;
  uint64_t word = 0;
  Extent buffer;
};

struct JobLaunch {
  int64_t library = 0;  // Zero-terminated, as is the next.
  int64_t symbol = 0;
  int64_t arguments = 0;  // JobArgument[argument_count].
  int64_t argument_count = 0;
  int64_t blocks = 0;
  int threads = 0;
  int cluster = 0;
  int dynamic_shared_bytes = 0;
  bool waits_for_earlier_blocks = false;
};

enum class Element : int { kF16, kBf16, kF32, kF64 };

struct JobMatrix {
  Extent buffer;
  // In elements.
  int64_t offset = 0;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

struct JobGemm {
  Element element = Element::kF32;
  int64_t batch = 0;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  JobMatrix a;
  JobMatrix b;
  JobMatrix c;
};

struct JobStep {
  enum Kind : int { kLaunch, kClear, kGemm };

  Kind kind = kLaunch;
  JobLaunch launch;
  Extent clear;
  JobGemm gemm;
};

struct Job {
  uint64_t seed = 0;
  unsigned char garbage = 0;  // What fresh memory is filled with.
  int64_t steps = 0;          // JobStep[step_count].
  int64_t step_count = 0;
  int64_t current_step = 0;  // Kept up to date by the runner.
  Extent counters;
  Extent memory;
};

}  // namespace tarry::emulator

#endif  // TARRY_TESTS_EMULATOR_RUNNER_JOB_H_
