#ifndef TARRY_RUNTIME_OS_IN_PARALLEL_H_
#define TARRY_RUNTIME_OS_IN_PARALLEL_H_

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace tarry::runtime {

// Compiles block for long, so they get threads of their own and leave the CPU's
// pool to the kernels. Throws the error of the first task that has one.
void RunInParallel(size_t count, absl::FunctionRef<void(size_t)> task);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_OS_IN_PARALLEL_H_
