#include "codegen/cpu/options.h"

namespace tarry::codegen::cpu {

std::vector<std::string> CompilerOptions(std::string_view version,
                                         std::string_view instructions) {
  const std::string march = std::string("-march=").append(instructions);
  std::vector<std::string> options = {
      "-std=c++17", "-O2", "-w", "-pipe",
      // Every operation rounds as written, but sets no errno and no flag that
      // anyone reads, so both sides of a choice may be computed.
      "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math",
      // Honours `omp simd`; there is no OpenMP run time.
      "-fopenmp-simd",
#if defined(__x86_64__)
      instructions.empty() ? "-march=native" : march,
      "-mprefer-vector-width=512",
#else
      instructions.empty() ? "-mcpu=native" : march,
#endif
      "-fno-exceptions", "-fno-rtti", "-fno-stack-protector",
      // Start files and the C++ library would take most of the link's time.
      "-fPIC", "-shared", "-nostdlib", "-Wl,--no-as-needed", "-lm", "-lc"};
  if (version.find("clang") == std::string_view::npos) {
    // These passes turn choices into branches that GCC then cannot vectorise.
    options.insert(options.end(),
                   {"-fno-thread-jumps", "-fno-tree-pre", "-fno-tree-sink"});
  }
  return options;
}

}  // namespace tarry::codegen::cpu
