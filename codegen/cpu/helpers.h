#ifndef TARRY_CODEGEN_CPU_HELPERS_H_
#define TARRY_CODEGEN_CPU_HELPERS_H_

#include <string>
#include <string_view>

namespace tarry::codegen::cpu {

// A whole translation unit: the helpers that `text` uses, and then `text`.
std::string WithHelpers(std::string_view text);

}  // namespace tarry::codegen::cpu

#endif  // TARRY_CODEGEN_CPU_HELPERS_H_
