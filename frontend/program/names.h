// The names that a program has without defining them.

#ifndef TARRY_FRONTEND_PROGRAM_NAMES_H_
#define TARRY_FRONTEND_PROGRAM_NAMES_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/registry/registry.h"

namespace tarry::frontend {

// `pi`, `inf`, `nan`, `newaxis` and the dtypes.
std::optional<Value> FindConstant(std::string_view name);

// Whether the registry has functions named `name.something`.
bool IsNamespace(std::string_view name);

// Calls a function of the registry, or one of Python's for host values.
Value CallFunction(std::string_view name, Arguments arguments);

// `x.name(...)` is `name(x, ...)`, with `x` the first argument.
Value CallMethod(std::string_view name, Arguments arguments);

// Throws ValueError, and suggests what may have been meant.
[[noreturn]] void FailUnknownName(std::string_view name,
                                  std::vector<std::string_view> variables);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_PROGRAM_NAMES_H_
