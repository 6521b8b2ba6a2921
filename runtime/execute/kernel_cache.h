#ifndef TARRY_RUNTIME_EXECUTE_KERNEL_CACHE_H_
#define TARRY_RUNTIME_EXECUTE_KERNEL_CACHE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "codegen/plan/plan.h"
#include "runtime/device/backend.h"

namespace tarry::runtime {

// With kCompiled, each source's text is its machine code, from a bundle.
enum class Caches : uint8_t { kUse, kIgnore, kCompiled };

// A fault in a user's own function is not the compiler's, nor Tarry's.
std::string CompileOrBlame(absl::FunctionRef<std::string()> compile);

// The kernel of each source: from memory, else from disk, else compiled. Those
// that are compiled are compiled in parallel, and under no lock.
std::vector<std::shared_ptr<const Kernel>> LoadKernels(
    absl::Span<const codegen::Source> sources, Device& device, Caches caches);

}  // namespace tarry::runtime

#endif  // TARRY_RUNTIME_EXECUTE_KERNEL_CACHE_H_
