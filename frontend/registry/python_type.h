// What Python passes for a parameter of each C++ type.

#ifndef TARRY_FRONTEND_REGISTRY_PYTHON_TYPE_H_
#define TARRY_FRONTEND_REGISTRY_PYTHON_TYPE_H_

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/registry/value.h"
#include "tarry/manipulation.h"
#include "tarry/reduction.h"

namespace tarry::frontend {

template <typename T>
struct PythonType {
  static constexpr std::string_view Name() {
    if constexpr (std::same_as<T, Int>) {
      return "int";
    } else if constexpr (std::same_as<T, bool> ||
                         std::derived_from<T, detail::Flag>) {
      return "bool";
    } else if constexpr (std::same_as<T, Scalar> || std::same_as<T, double> ||
                         std::same_as<T, Correction>) {
      return "float";
    } else if constexpr (std::same_as<T, Shape> || std::same_as<T, Axes>) {
      return "Ints";
    } else if constexpr (std::same_as<T, DType>) {
      return "DTypeLike";
    } else if constexpr (std::same_as<T, sparse::Csr>) {
      return "CSR";
    } else if constexpr (std::same_as<T, std::string_view> ||
                         std::is_enum_v<T>) {
      return "str";
    } else {
      return std::same_as<T, std::vector<Array>> ? "Sequence[ArrayLike]"
                                                 : "ArrayLike";
    }
  }
};

// Its default of None says the rest.
template <typename T>
struct PythonType<std::optional<T>> : PythonType<T> {};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_REGISTRY_PYTHON_TYPE_H_
