// Work with all its addresses known, in which parts may repeat.

#ifndef TARRY_RUNTIME_DEVICE_SCRIPT_H_
#define TARRY_RUNTIME_DEVICE_SCRIPT_H_

#include <cstdint>
#include <variant>
#include <vector>

#include "runtime/device/step.h"

namespace tarry::runtime {

struct Action;
using Script = std::vector<Action>;

struct BoundStep {
  LoadedStep step;  // Its first word is 0.
  std::vector<uint64_t> words;
};

struct MemoryCopy {
  void* to;
  const void* from;
  int64_t bytes;
};

// Step s of the count runs `steps[s % steps.size()]`, with its position in the
// same element of `positions`. After an odd number of them, `restore` runs.
struct Repetition {
  static constexpr int kMostSteps = 16;

  // In the device's memory.
  struct State {
    int64_t count;
    int64_t done;
    int64_t positions[kMostSteps];
  };

  State* state = nullptr;
  int64_t count = 0;
  const void* count_at = nullptr;  // If not null, in place of `count`.
  const void* goes_on = nullptr;   // A bool that each step writes, or null.
  bool reverse = false;
  bool reads_position = false;
  std::vector<Script> steps;  // An even number.
  Script restore;
};

struct Action {
  std::variant<BoundStep, MemoryCopy, Repetition> is;
};

// Queues each step from the host. It waits for the device only to read a count
// or a condition.
void RunScript(const Script& script, Stream& stream);

// About how many steps that queues; infinite if it waits.
double QueuedSteps(const Script& script);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_DEVICE_SCRIPT_H_
