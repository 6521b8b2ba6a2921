// Sorting on the CPU: a radix sort, lowest byte first, or a count of smaller
// keys for short segments. A thread takes whole segments while there are enough
// of them (device/whole_segments.inc), and otherwise all threads share each
// pass (device/split_segments.inc).

#ifndef TARRY_CODEGEN_SORT_CPU_H_
#define TARRY_CODEGEN_SORT_CPU_H_

#include "codegen/sort/job.h"

namespace tarry::codegen::sort {

void SortOnCpu(Job& job);

}  // namespace tarry::codegen::sort

#endif  // TARRY_CODEGEN_SORT_CPU_H_
