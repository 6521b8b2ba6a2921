// CUDA text to machine code. Needs NVRTC, but no GPU and no driver.

#ifndef TARRY_RUNTIME_CUDA_NVRTC_H_
#define TARRY_RUNTIME_CUDA_NVRTC_H_

#include <string>

#include "codegen/plan.h"
#include "runtime/diagnostics.h"

namespace tarry::runtime::cuda {

const LibraryReport& NvrtcReport();

// Compiles for sm_`arch`, using no cache; threads may call it at once. `log`, if
// given, receives the warnings and ptxas's account of registers and spills.
// Throws DeviceError if NVRTC is missing or lacks the architecture, and
// InternalError, with the log, if the text does not compile.
std::string CompileToCubin(const codegen::Source& source, int arch,
                           std::string* log = nullptr);

}  // namespace tarry::runtime::cuda

#endif  // TARRY_RUNTIME_CUDA_NVRTC_H_
