// The selection schedule: the k greatest keys of each row. Keys are computed a
// strip at a time, and the row's results are a heap until it ends.

#ifndef TARRY_CODEGEN_CPU_SCHEDULES_SELECTION_H_
#define TARRY_CODEGEN_CPU_SCHEDULES_SELECTION_H_

#include "codegen/kernel/schedule.h"

namespace tarry::codegen::cpu {

Verdict ScheduleSelection(const Kernel& kernel, const Target& target);

}  // namespace tarry::codegen::cpu

#endif  // TARRY_CODEGEN_CPU_SCHEDULES_SELECTION_H_
