// Finds the register tiles in which neighbouring points share loads and
// arithmetic.
//
// It tries unrolling each row variable, wholly if it is short and otherwise by
// a small factor, and splitting one at the seams of a concat, and greedily
// keeps what lowers the schedule's estimate. One search covers stencils and
// chains of them, interleaved channels, the halves of a rotary embedding, and
// pairwise distances.

#ifndef TARRY_CODEGEN_CUDA_SCHEDULES_REUSE_H_
#define TARRY_CODEGEN_CUDA_SCHEDULES_REUSE_H_

#include "absl/functional/function_ref.h"
#include "codegen/kernel/kernel.h"

namespace tarry::codegen::cuda {

// An axis this short may be unrolled whole.
inline constexpr int64_t kShortAxis = 8;
// And in a contraction, one this short.
inline constexpr int64_t kThinAxis = 32;
// Bounds an unrolled body, and so the compile time.
inline constexpr int64_t kMaxUnrolledValues = 768;

// `seconds` is infinite for a kernel that the schedule cannot run. The
// innermost variable is tiled only if the kernel `contracts`.
Kernel ExposeReuse(Kernel kernel, bool contracts,
                   absl::FunctionRef<double(const Kernel&)> seconds);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_SCHEDULES_REUSE_H_
