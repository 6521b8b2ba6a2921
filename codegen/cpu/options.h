// How to compile the text of a CPU kernel.

#ifndef TARRY_CODEGEN_CPU_OPTIONS_H_
#define TARRY_CODEGEN_CPU_OPTIONS_H_

#include <string>
#include <string_view>
#include <vector>

namespace tarry::codegen::cpu {

// The options that turn one C++ source file into a shared library for this
// processor, or for `instructions` as -march names them. `version` is what the
// compiler prints for --version, which tells GCC from Clang. They may stand
// before or after the file's name; the caller adds only that name and -o.
std::vector<std::string> CompilerOptions(std::string_view version,
                                         std::string_view instructions = "");

}  // namespace tarry::codegen::cpu

#endif  // TARRY_CODEGEN_CPU_OPTIONS_H_
