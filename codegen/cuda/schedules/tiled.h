// The tiled schedule: elementwise work with some loads or stores that run along
// another axis than its last.
//
// A block reads or writes a tile of each such array along its own fast axis,
// and turns it in padded shared memory. Tiles stretch where one axis is short.
// An axis of only a few elements is better unrolled, which the pointwise
// schedule does.

#ifndef TARRY_CODEGEN_CUDA_SCHEDULES_TILED_H_
#define TARRY_CODEGEN_CUDA_SCHEDULES_TILED_H_

#include "codegen/kernel/schedule.h"

namespace tarry::codegen::cuda {

Verdict ScheduleTiled(const Kernel& kernel, const Target& target);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_SCHEDULES_TILED_H_
