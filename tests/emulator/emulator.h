// Runs a CUDA plan with no GPU: the same kernel text is compiled for the host
// and run under AddressSanitizer, with a fiber for each thread. It finds wrong
// indices and missing barriers. It has a model of the tensor cores and the copy
// engine, but says nothing about speed, the memory model, other inline PTX or
// the GPU's math library.

#ifndef TARRY_TESTS_EMULATOR_EMULATOR_H_
#define TARRY_TESTS_EMULATOR_EMULATOR_H_

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "codegen/plan/plan.h"
#include "ir/graph.h"

namespace tarry::emulator {

// The plan broke a rule: a stray or misaligned access, signed overflow, a
// deadlock, a divergent barrier, a counter left set, an input overwritten, an
// impossible launch, or text that does not compile.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Results {
  std::vector<std::vector<std::byte>> outputs;
  bool index_error = false;
};

// What this machine lacks, or nothing.
const std::string& WhyUnavailable();

// Runs `plan`, which was compiled from `graph`. Each input is put at an address
// with no more than its stated alignment. `seed` picks the order in which
// threads and blocks run, and the garbage in fresh memory. Throws Fault.
// Threads may call it at once.
Results Run(const ir::Graph& graph, const codegen::Plan& plan,
            absl::Span<const void* const> inputs,
            absl::Span<const ir::Literal> scalars, uint64_t seed);

}  // namespace tarry::emulator

#endif  // TARRY_TESTS_EMULATOR_EMULATOR_H_
