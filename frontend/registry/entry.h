// Makes a registry entry of a C++ function, converting its arguments by type.

#ifndef TARRY_FRONTEND_REGISTRY_ENTRY_H_
#define TARRY_FRONTEND_REGISTRY_ENTRY_H_

#include <concepts>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "frontend/registry/python_type.h"
#include "frontend/registry/registry.h"
#include "tarry/manipulation.h"
#include "tarry/reduction.h"

namespace tarry::frontend {

// Each overload of Read gives what is passed for a parameter of type T.
template <typename T>
struct As {};

inline Value Read(As<Value>, const Value& value) { return value; }
inline Array Read(As<Array>, const Value& value) { return AsArray(value); }
inline Int Read(As<Int>, const Value& value) { return ToInteger(value); }
inline Scalar Read(As<Scalar>, const Value& value) { return ToScalar(value); }
inline Shape Read(As<Shape>, const Value& value) { return ToIntegers(value); }

inline double Read(As<double>, const Value& value) {
  return ToScalar(value).as_double();
}

inline std::string_view Read(As<std::string_view>, const Value& value) {
  return ToString(value);
}

inline HeldOperand Read(As<Operand>, const Value& value) {
  return HeldOperand(value);
}

inline Correction Read(As<Correction>, const Value& value) {
  return correction(ToScalar(value).as_double());
}

inline DType Read(As<DType>, const Value& value) {
  const auto* dtype = std::get_if<DType>(&value);
  if (dtype == nullptr) FailExpected("a dtype such as f32", value);
  return *dtype;
}

inline sparse::Csr Read(As<sparse::Csr>, const Value& value) {
  const auto* matrix = std::get_if<sparse::Csr>(&value);
  if (matrix == nullptr) FailExpected("a sparse matrix", value);
  return *matrix;
}

inline Axes Read(As<Axes>, const Value& value) {
  if (std::holds_alternative<None>(value)) return all_axes;
  return ToIntegers(value);
}

inline std::vector<Array> Read(As<std::vector<Array>>, const Value& value) {
  const auto* sequence = std::get_if<Sequence>(&value);
  if (sequence == nullptr) FailExpected("a list of arrays", value);
  std::vector<Array> arrays;
  for (const Value& item : sequence->items()) arrays.push_back(AsArray(item));
  return arrays;
}

inline std::vector<double> Read(As<std::vector<double>>, const Value& value) {
  const auto* sequence = std::get_if<Sequence>(&value);
  if (sequence == nullptr) return {ToScalar(value).as_double()};
  std::vector<double> numbers;
  for (const Value& item : sequence->items())
    numbers.push_back(ToScalar(item).as_double());
  return numbers;
}

inline PadWidth Read(As<PadWidth>, const Value& value) {
  const auto pair = [](const Value& widths) {
    const std::vector<int64_t> sides = ToIntegers(widths);
    if (sides.empty() || sides.size() > 2) {
      FailExpected("a width or a pair of widths", widths);
    }
    return PadWidth::Pair(sides.front(), sides.back());
  };
  const auto* sequence = std::get_if<Sequence>(&value);
  if (sequence == nullptr || sequence->items().empty() ||
      !std::holds_alternative<Sequence>(sequence->items()[0])) {
    return std::vector{pair(value)};
  }
  std::vector<PadWidth::Pair> pairs;
  for (const Value& item : sequence->items()) pairs.push_back(pair(item));
  return pairs;
}

inline bool Read(As<bool>, const Value& value) {
  const Scalar flag = ToScalar(value);
  if (flag.held_as() == f64) FailExpected("True or False", value);
  return flag.bits() != 0;
}

template <std::derived_from<detail::Flag> Flag>
Flag Read(As<Flag>, const Value& value) {
  return Flag(Read(As<bool>(), value));
}

template <typename T>
auto Read(As<std::optional<T>>, const Value& value) {
  std::optional<decltype(Read(As<T>(), value))> result;
  if (!std::holds_alternative<None>(value)) result = Read(As<T>(), value);
  return result;
}

template <typename T>
auto ReadAs(const Value& value) {
  return Read(As<std::decay_t<T>>(), value);
}

// The place of a string among `choices`, as an enumerator in that order.
template <typename Enum>
Enum Choose(std::string_view op, std::string_view given,
            std::initializer_list<std::string_view> choices) {
  return static_cast<Enum>(PositionOfChoice(op, given, choices));
}

// What a function gives: a Value, anything that one holds, or several arrays.
inline Value ToValue(Value value) { return value; }
inline Value ToValue(const std::vector<Array>& arrays) {
  return Sequence(Sequence::kTuple, {arrays.begin(), arrays.end()});
}

// `Entry<const Array&, DType>::Of("astype", astype, "x, dtype")`. The types
// choose among overloads.
template <typename... Parameters>
class Entry {
 public:
  template <typename Result = Array>
  static Function Of(std::string_view name,
                     std::type_identity_t<Result> (*target)(Parameters...),
                     std::string_view parameters,
                     double (*of_number)(double) = nullptr) {
    return {name,           parameters, reinterpret_cast<void (*)()>(target),
            Invoke<Result>, of_number,  kTypes};
  }

 private:
  static constexpr std::string_view kTypes[] = {
      PythonType<std::decay_t<Parameters>>::Name()...};

  template <typename Result>
  static Value Invoke(void (*target)(), const BoundArguments& arguments) {
    return [&]<size_t... kPositions>(std::index_sequence<kPositions...>) {
      // Braces evaluate in order, so the first wrong argument is the one named.
      const std::tuple<decltype(ReadAs<Parameters>(arguments[0]))...> values{
          arguments.Get(kPositions, ReadAs<Parameters>)...};
      return ToValue(reinterpret_cast<Result (*)(Parameters...)>(target)(
          std::get<kPositions>(values)...));
    }(std::index_sequence_for<Parameters...>());
  }
};

// For a function that has no overloads, or for `+[](...) { ... }`.
template <typename Result, typename... Parameters>
Function Plain(std::string_view name, Result (*target)(Parameters...),
               std::string_view parameters) {
  return Entry<Parameters...>::template Of<Result>(name, target, parameters);
}

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_REGISTRY_ENTRY_H_
