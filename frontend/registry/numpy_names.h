#ifndef TARRY_FRONTEND_REGISTRY_NUMPY_NAMES_H_
#define TARRY_FRONTEND_REGISTRY_NUMPY_NAMES_H_

#include <string_view>

namespace tarry::frontend {

// What Tarry has in place of a function of NumPy's, for messages. Empty if it
// has nothing.
std::string_view InPlaceOfNumpys(std::string_view name);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_REGISTRY_NUMPY_NAMES_H_
