// Sorting on a GPU. Segments that fit in shared memory take one launch of a
// merge sort (device/merge.cuh). Longer ones take a radix sort, lowest byte
// first: one launch counts the digits (device/histogram.cuh), and then each
// byte takes one more (device/radix.cuh). Sizes and the direction are
// arguments, so a dtype needs only a few kernels.

#ifndef TARRY_CODEGEN_SORT_CUDA_H_
#define TARRY_CODEGEN_SORT_CUDA_H_

#include "codegen/sort/job.h"

namespace tarry::codegen::sort {

void SortOnCuda(Job& job);

}  // namespace tarry::codegen::sort

#endif  // TARRY_CODEGEN_SORT_CUDA_H_
