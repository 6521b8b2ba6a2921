// The schedules of kernels with a serial axis, one for each form.
//
// serial   Each thread takes one item through all its steps, with the carries
//          in registers. Steps go in rounds, whose loads are in flight at once.
// team     A block takes each item, or a persistent grid takes the only one.
//          Carries, and whatever no step changes, stay in their owners'
//          registers. A step has a barrier for each level of reductions and
//          exchanges.
// stencil  A block takes a tile with a halo through several steps, and so
//          spoils the halo. Each thread has a box of points in registers, and
//          passes its faces by shuffles, or between warps in shared memory. A
//          persistent grid makes pass after pass over the tiles.

#ifndef TARRY_CODEGEN_CUDA_SCHEDULES_SERIAL_H_
#define TARRY_CODEGEN_CUDA_SCHEDULES_SERIAL_H_

#include "codegen/kernel/schedule.h"

namespace tarry::codegen::cuda {

Verdict ScheduleThreadLoop(const Kernel& kernel, const SerialAxis& serial,
                           const Target& target);
Verdict ScheduleTeamLoop(const Kernel& kernel, const SerialAxis& serial,
                         const Target& target);
Verdict ScheduleStencilLoop(const Kernel& kernel, const SerialAxis& serial,
                            const Target& target);

inline constexpr double kGridBarrierSeconds = 1.5e-6;
// Of each instruction, in a thread that has little company.
inline constexpr double kLoneInstructionSeconds = 1.5e-9;

inline int64_t RegisterWords(DType dtype) {
  return itemsize(dtype) > 4 ? 2 : 1;
}

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_SCHEDULES_SERIAL_H_
