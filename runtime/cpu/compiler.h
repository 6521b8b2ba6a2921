// C++ text to a loaded function, through the system's compiler.

#ifndef TARRY_RUNTIME_CPU_COMPILER_H_
#define TARRY_RUNTIME_CPU_COMPILER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"
#include "runtime/os/library_report.h"

namespace tarry::runtime::cpu {

// Whether a compiler was found or TARRY_CXX asks for one. It runs nothing.
bool HasCompiler();

LibraryReport CompilerReport();

// The compiler, its options and the processor. It runs nothing, so a process
// whose kernels are all cached starts no other.
std::string CompilerIdentity();

// The bytes of a shared library, for this processor or for one of
// InstructionSets(). Throws DeviceError with the compiler's output.
std::string CompileToLibrary(const codegen::Source& source,
                             std::string_view instructions = "");

class LoadedKernel final : public Kernel {
 public:
  LoadedKernel(const std::string& name, std::string_view library);
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  ~LoadedKernel() override;

  void Run(const uint64_t* words, int64_t begin, int64_t end) const {
    function_(words, begin, end);
  }

 private:
  void* handle_;
  void (*function_)(const uint64_t*, int64_t, int64_t);
};

}  // namespace tarry::runtime::cpu

#endif  // TARRY_RUNTIME_CPU_COMPILER_H_
