// Functions of nests, as the C interface has them.

#ifndef TARRY_FRONTEND_C_FUNCTIONS_H_
#define TARRY_FRONTEND_C_FUNCTIONS_H_

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "frontend/c/boundary.h"

namespace tarry::frontend {

using NestFunction = std::function<Value(const std::vector<Value>&)>;

// Turns an exception into a status, as Give does for values.
tarry_status GiveFunction(std::string_view caller, tarry_function** result,
                          absl::FunctionRef<NestFunction()> make) noexcept;
const NestFunction& FunctionOf(const tarry_function* handle);

// The arrays of a nest, in order. A number counts as one.
std::vector<Array> Flatten(const Value& nest);
// A nest like `like`, of as many arrays.
Value Unflatten(const Value& like, absl::Span<const Array> arrays);
// Such as "(.(..))". Nests that are alike have the same.
std::string StructureOf(const Value& nest);

inline Value Tuple(std::vector<Value> items) {
  return Sequence(Sequence::kTuple, std::move(items));
}

// A caller's struct that starts with its size. Fields that it is too old to
// have are zero, and those that Tarry is too old to know must be.
template <typename Options>
Options ReadOptions(const Options* given) {
  Options options = {};
  if (given == nullptr) return options;
  if (given->size < sizeof given->size)
    throw ValueError("the size of the options is not set");
  const auto* bytes = reinterpret_cast<const char*>(given);
  const size_t known = std::min(given->size, sizeof options);
  if (std::any_of(bytes + known, bytes + given->size,
                  [](char c) { return c != 0; }))
    throw ValueError("an option is set that needs a later version of Tarry");
  std::memcpy(&options, given, known);
  return options;
}

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_C_FUNCTIONS_H_
