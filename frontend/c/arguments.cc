#include <complex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "frontend/c/boundary.h"

namespace tarry::frontend {
namespace {

std::optional<Int> End(int64_t end) {
  return end == TARRY_OPEN ? std::nullopt : std::optional<Int>(end);
}

Value Convert(const tarry_arg& argument, int depth);

Value ConvertTuple(const tarry_arg& tuple, int depth) {
  const int64_t count = tuple.integers[0];
  if (depth > kMaxSequenceDepth || count < 0 || count > kMaxSequenceItems) {
    throw ValueError("a tuple is too long or too deeply nested");
  }
  const auto* arguments = static_cast<const tarry_arg*>(tuple.pointer);
  std::vector<Value> items;
  for (int64_t i = 0; i < count; ++i) {
    items.push_back(
        Convert(NotNull(arguments, "a tuple's list")[i], depth + 1));
  }
  return Sequence(Sequence::kTuple, std::move(items));
}

Value Convert(const tarry_arg& argument, int depth) {
  const auto& [first, second, third] = argument.integers;
  switch (argument.kind) {
    case TARRY_ARG_NONE:
      return None{};
    case TARRY_ARG_VALUE:
      return NotNull(static_cast<const tarry_value*>(argument.pointer),
                     "an argument's handle")
          ->value;
    case TARRY_ARG_BOOL:
      return Scalar(first != 0);
    case TARRY_ARG_INT:
      return Scalar(first);
    case TARRY_ARG_UINT:
      return Scalar(static_cast<uint64_t>(first));
    case TARRY_ARG_FLOAT:
      return Scalar(argument.parts[0]);
    case TARRY_ARG_COMPLEX:
      return Scalar(std::complex(argument.parts[0], argument.parts[1]));
    case TARRY_ARG_DTYPE:
      return ToDType(first);
    case TARRY_ARG_STRING:
      return std::string(
          NotNull(static_cast<const char*>(argument.pointer), "a string"));
    case TARRY_ARG_TUPLE:
      return ConvertTuple(argument, depth);
    case TARRY_ARG_SLICE:
      return slice(End(first), End(second), End(third).value_or(1));
    case TARRY_ARG_ELLIPSIS:
      return ellipsis;
  }
  throw ValueError(absl::StrCat(static_cast<int>(argument.kind),
                                " is not a tarry_arg_kind"));
}

tarry_arg Integer(tarry_arg_kind kind, int64_t value) {
  return {.kind = kind, .integers = {value}};
}

}  // namespace

Value FromArgument(const tarry_arg& argument) { return Convert(argument, 0); }

}  // namespace tarry::frontend

using tarry::frontend::Integer;

tarry_arg tarry_none() { return {.kind = TARRY_ARG_NONE}; }

tarry_arg tarry_use(const tarry_value* value) {
  return {.kind = TARRY_ARG_VALUE, .pointer = value};
}

tarry_arg tarry_bool(int value) { return Integer(TARRY_ARG_BOOL, value); }

tarry_arg tarry_int(int64_t value) { return Integer(TARRY_ARG_INT, value); }

tarry_arg tarry_uint(uint64_t value) {
  return Integer(TARRY_ARG_UINT, static_cast<int64_t>(value));
}

tarry_arg tarry_float(double value) {
  return {.kind = TARRY_ARG_FLOAT, .parts = {value}};
}

tarry_arg tarry_complex(double real, double imaginary) {
  return {.kind = TARRY_ARG_COMPLEX, .parts = {real, imaginary}};
}

tarry_arg tarry_type(tarry_dtype dtype) {
  return Integer(TARRY_ARG_DTYPE, dtype);
}

tarry_arg tarry_string(const char* text) {
  return {.kind = TARRY_ARG_STRING, .pointer = text};
}

tarry_arg tarry_tuple(const tarry_arg* items, size_t count) {
  return {.kind = TARRY_ARG_TUPLE,
          .pointer = items,
          .integers = {static_cast<int64_t>(count)}};
}

tarry_arg tarry_slice(int64_t start, int64_t stop, int64_t step) {
  return {.kind = TARRY_ARG_SLICE, .integers = {start, stop, step}};
}

tarry_arg tarry_ellipsis() { return {.kind = TARRY_ARG_ELLIPSIS}; }

tarry_arg tarry_named(const char* keyword, tarry_arg value) {
  value.keyword = keyword;
  return value;
}
