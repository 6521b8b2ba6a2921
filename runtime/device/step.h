// The steps of a loaded plan. Each takes all that varies between runs as 64-bit
// words, so that two runs can be compared without knowing what the words mean.

#ifndef TARRY_RUNTIME_DEVICE_STEP_H_
#define TARRY_RUNTIME_DEVICE_STEP_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"
#include "runtime/device/stream.h"

namespace tarry::runtime {

// A launch if it has a kernel, a library call if it has a routine, and
// otherwise the clearing of a buffer.
struct LoadedStep {
  // Its words are the arguments.
  std::shared_ptr<const Kernel> kernel = nullptr;
  codegen::Launch launch = {};  // Without its list of arguments.
  // Its words are the arrays' addresses, the scale, and the workspace.
  std::shared_ptr<const Routine> routine = nullptr;
  size_t results = 1;  // How many of the last arrays the routine writes.
  // Its word is the address.
  int64_t cleared_bytes = 0;

  // Its words among those of the whole run.
  size_t first_word = 0;
  size_t word_count = 0;
  std::string label = "";  // Empty unless IsWatched().

  void Run(Stream& stream, const uint64_t* all_words) const;
};

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_DEVICE_STEP_H_
