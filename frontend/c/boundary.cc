#include "frontend/c/boundary.h"

#include <cstdio>
#include <new>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/shape.h"

namespace tarry::frontend {
namespace {

// Of fixed size, so that reporting a lack of memory needs none.
thread_local char last_error[4096];

template <typename E>
bool Is(const std::exception& error) {
  return dynamic_cast<const E*>(&error) != nullptr;
}

tarry_status StatusOf(const std::exception& error) {
  if (Is<ShapeError>(error)) return TARRY_SHAPE_ERROR;
  if (Is<DTypeError>(error)) return TARRY_DTYPE_ERROR;
  if (Is<IndexError>(error)) return TARRY_INDEX_ERROR;
  if (Is<LinAlgError>(error)) return TARRY_LINALG_ERROR;
  if (Is<ValueError>(error)) return TARRY_VALUE_ERROR;
  if (Is<DeviceError>(error)) return TARRY_DEVICE_ERROR;
  if (Is<IoError>(error)) return TARRY_IO_ERROR;
  return Is<OutOfMemoryError>(error) || Is<std::bad_alloc>(error)
             ? TARRY_OUT_OF_MEMORY
             : TARRY_INTERNAL_ERROR;
}

}  // namespace

tarry_status Guard(std::string_view function,
                   absl::FunctionRef<void()> body) noexcept {
  try {
    body();
    return TARRY_OK;
  } catch (const std::exception& error) {
    std::snprintf(last_error, sizeof last_error, "%.*s: %s",
                  static_cast<int>(function.size()), function.data(),
                  error.what());
    return StatusOf(error);
  }
}

tarry_status Give(std::string_view function, tarry_value** result,
                  absl::FunctionRef<Value()> make) noexcept {
  return Guard(function, [&] {
    *NotNull(result, "the place for the result") = nullptr;
    *result = new tarry_value(HandleOf(make()));
  });
}

tarry_value HandleOf(Value value) {
  const auto* array = std::get_if<Array>(&value);
  Shape shape = array != nullptr ? array->shape() : Shape();
  return {std::move(value), std::move(shape)};
}

void ThrowFor(tarry_status status, const std::string& message) {
  switch (status) {
      // clang-format off
    case TARRY_SHAPE_ERROR:    throw ShapeError(message);
    case TARRY_DTYPE_ERROR:    throw DTypeError(message);
    case TARRY_INDEX_ERROR:    throw IndexError(message);
    case TARRY_LINALG_ERROR:   throw LinAlgError(message);
    case TARRY_DEVICE_ERROR:   throw DeviceError(message);
    case TARRY_IO_ERROR:       throw IoError(message);
    case TARRY_OUT_OF_MEMORY:  throw OutOfMemoryError(message);
    case TARRY_INTERNAL_ERROR: throw InternalError(message);
    default:                   throw ValueError(message);
      // clang-format on
  }
}

void FailNull(std::string_view name) {
  throw ValueError(absl::StrCat(name, " is NULL"));
}

Shape ToShape(const int64_t* sizes, size_t count) {
  if (count > ir::kMaxRank) {
    throw ShapeError(absl::StrCat("an array has at most ", ir::kMaxRank,
                                  " axes, not ", count));
  }
  Shape shape;
  for (size_t i = 0; i < count; ++i)
    shape.push_back(NotNull(sizes, "the shape")[i]);
  return shape;
}

DType ToDType(int64_t dtype) {
  static_assert(TARRY_E5M2 == static_cast<int>(e5m2));
  if (dtype < TARRY_BOOL || dtype > TARRY_E5M2) {
    throw DTypeError(absl::StrCat(dtype, " is not a tarry_dtype"));
  }
  return static_cast<DType>(dtype);
}

}  // namespace tarry::frontend

const char* tarry_last_error() { return tarry::frontend::last_error; }
