// The kernels that the GPU's back end itself needs, for loops and solvers. A
// bundle brings their machine code along.

#ifndef TARRY_RUNTIME_CUDA_HELPERS_H_
#define TARRY_RUNTIME_CUDA_HELPERS_H_

#include <string>
#include <vector>

#include "codegen/plan/plan.h"
#include "runtime/cache/digest.h"

namespace tarry::runtime::cuda {

std::vector<codegen::Source> HelpersOf(const codegen::LibraryCall& call);

// `text` is the digest of a helper's source, and `arch` is that of the code.
void ProvideHelper(const Digest& text, int arch, std::string cubin);

// The code that was provided, or else NVRTC's.
std::string CompileUnlessProvided(const codegen::Source& source, int arch);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_HELPERS_H_
