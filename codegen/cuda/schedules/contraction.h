// The contraction schedule: a reduction over all pairs of two small operands,
// as in distances and forces.
//
// Such a kernel is bound by arithmetic unless loads get in the way. So each
// thread takes a register tile of rows, which share every load along the
// columns, and rows are shared by no more threads than it takes to fill the
// card. The operands come from the first-level cache, which on these cards is
// the same memory as shared.
//
// A tile may hold a whole row of a thin product's result, whose elements then
// share the term that they multiply. Such a kernel may also stream a large
// operand, if that beats the row schedule.

#ifndef TARRY_CODEGEN_CUDA_SCHEDULES_CONTRACTION_H_
#define TARRY_CODEGEN_CUDA_SCHEDULES_CONTRACTION_H_

#include "codegen/kernel/schedule.h"

namespace tarry::codegen::cuda {

Verdict ScheduleContraction(const Kernel& kernel, const Target& target);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_SCHEDULES_CONTRACTION_H_
