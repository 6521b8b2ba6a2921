// Facts about a GPU's capacity that several schedules use.

#ifndef TARRY_CODEGEN_CUDA_COST_LIMITS_H_
#define TARRY_CODEGEN_CUDA_COST_LIMITS_H_

#include <bit>
#include <cstdint>

#include "codegen/kernel/kernel.h"
#include "codegen/plan/target.h"

namespace tarry::codegen::cuda {

// For one thread.
inline constexpr int64_t kMostRegisters = 255;

// Whether kernels use programmatic dependent launch.
inline bool LaunchesEarly(const Target& target) { return target.arch >= 90; }

// Whether the launch will take longer than the work. Such a kernel is not
// tuned, so that changing sizes reuse a few simple kernels.
inline bool IsSmall(const Kernel& kernel, const Target& target) {
  constexpr int64_t kPointsForEachProcessor = 256;
  return kernel.Extent(kernel.row_set() | kernel.column_set()) <
         kPointsForEachProcessor * target.processors;
}

// The least power of two that is at least `n`, but no more than `limit`.
inline int PowerOfTwo(int64_t n, int limit) {
  return n >= limit ? limit : static_cast<int>(std::bit_ceil<uint64_t>(n));
}

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_COST_LIMITS_H_
