// The selection schedule: the k greatest keys of each row.
//
// A block streams one row. Keys above a bar join a list in shared memory. When
// that is full it is sorted and cut to k, and the last becomes the bar. In
// random order few keys pass, so a row takes only a few short sorts.

#ifndef TARRY_CODEGEN_CUDA_SCHEDULES_SELECTION_H_
#define TARRY_CODEGEN_CUDA_SCHEDULES_SELECTION_H_

#include "codegen/kernel/schedule.h"

namespace tarry::codegen::cuda {

Verdict ScheduleSelection(const Kernel& kernel, const Target& target);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_SCHEDULES_SELECTION_H_
