#ifndef TARRY_RUNTIME_EXECUTE_FRAME_H_
#define TARRY_RUNTIME_EXECUTE_FRAME_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/container/fixed_array.h"
#include "codegen/plan/plan.h"
#include "ir/check.h"
#include "runtime/device/index_check.h"
#include "runtime/os/thread_pool.h"

namespace tarry::runtime {

// What the arguments of one run refer to.
struct Frame {
  absl::Span<const ir::Literal> scalars;
  absl::FixedArray<std::byte*, 32> addresses;  // Of each PlanBuffer.
  std::byte* arena = nullptr;
  void* kernel_counters = nullptr;
  // One for each set of outputs that some kernel has a flag for.
  absl::InlinedVector<std::shared_ptr<ErrorFlag>, 2> flags = {};
};

inline uint64_t Word(const void* address) {
  return std::bit_cast<uint64_t>(address);
}

// Here the `value` of a kScalar is its dtype, kScratch is the arena, and
// flags are numbered as the frame has them.
inline uint64_t WordOf(const codegen::Argument& argument, const Frame& frame) {
  using codegen::Argument;
  switch (argument.kind) {
    case Argument::kBuffer:
      return Word(frame.addresses[argument.index]) + argument.value;
    case Argument::kScalar:
      return frame.scalars[argument.index].ArgumentWord(
          static_cast<DType>(argument.value));
    case Argument::kImmediate:
      return argument.value;
    case Argument::kCounters:
      return Word(frame.kernel_counters) + argument.value;
    case Argument::kIndexError:
      return Word(frame.flags[argument.index]->word);
    case Argument::kInterrupted:
      return std::bit_cast<uint64_t>(&cpu::IsInterrupted);
    case Argument::kScratch:
      return Word(frame.arena) + argument.value;
  }
  TARRY_UNREACHABLE();
}

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_EXECUTE_FRAME_H_
