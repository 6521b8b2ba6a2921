// What every function of the C interface does on the way in and out.

#ifndef TARRY_FRONTEND_C_BOUNDARY_H_
#define TARRY_FRONTEND_C_BOUNDARY_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "frontend/registry/value.h"
#include "tarry/c_api.h"
#include "tarry/error.h"

struct tarry_value {
  tarry::frontend::Value value;
  tarry::Shape shape;  // Of an array.
};

namespace tarry::frontend {

// Turns an exception into a status and this thread's message, which begins with
// `function`.
tarry_status Guard(std::string_view function,
                   absl::FunctionRef<void()> body) noexcept;

// The same for a function that gives a handle.
tarry_status Give(std::string_view function, tarry_value** result,
                  absl::FunctionRef<Value()> make) noexcept;

tarry_value HandleOf(Value value);

// The exception that Guard turns into this status.
[[noreturn]] void ThrowFor(tarry_status status, const std::string& message);

[[noreturn]] void FailNull(std::string_view name);

template <typename T>
T* NotNull(T* pointer, std::string_view name) {
  if (pointer == nullptr) FailNull(name);
  return pointer;
}

template <typename T>
const T& Expect(const tarry_value* handle, std::string_view kind) {
  const Value& value = NotNull(handle, "the handle")->value;
  if (!std::holds_alternative<T>(value)) FailExpected(kind, value);
  return std::get<T>(value);
}

// These throw if the caller's number or struct makes no sense.
DType ToDType(int64_t dtype);
Shape ToShape(const int64_t* sizes, size_t count);
Value FromArgument(const tarry_arg& argument);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_C_BOUNDARY_H_
