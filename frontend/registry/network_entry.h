// What the entries of tarry::nn share. Outside C++, the fields of an options
// struct are further arguments, and an enumerator is a string.

#ifndef TARRY_FRONTEND_REGISTRY_NETWORK_ENTRY_H_
#define TARRY_FRONTEND_REGISTRY_NETWORK_ENTRY_H_

#include "frontend/registry/entry.h"
#include "tarry/nn.h"

namespace tarry::frontend {

// These add to the overloads in entry.h.

inline nn::Layout Read(As<nn::Layout>, const Value& value) {
  return Choose<nn::Layout>("layout", ToString(value),
                            {"channels_first", "channels_last"});
}

inline nn::Approximate Read(As<nn::Approximate>, const Value& value) {
  return Choose<nn::Approximate>("approximate", ToString(value),
                                 {"none", "tanh"});
}

inline nn::Interpolation Read(As<nn::Interpolation>, const Value& value) {
  return Choose<nn::Interpolation>(
      "mode", ToString(value), {"nearest", "linear", "cubic", "nearest_exact"});
}

inline nn::Reduction Read(As<nn::Reduction>, const Value& value) {
  return Choose<nn::Reduction>("reduction", ToString(value),
                               {"none", "mean", "sum", "batch_mean"});
}

inline nn::Nonlinearity Read(As<nn::Nonlinearity>, const Value& value) {
  return Choose<nn::Nonlinearity>("nonlinearity", ToString(value),
                                  {"tanh", "relu"});
}

inline nn::PaddingMode Read(As<nn::PaddingMode>, const Value& value) {
  return Choose<nn::PaddingMode>("padding_mode", ToString(value),
                                 {"zeros", "border", "reflection"});
}

inline nn::Fan Read(As<nn::Fan>, const Value& value) {
  return Choose<nn::Fan>("mode", ToString(value), {"fan_in", "fan_out"});
}

using MaybeArray = std::optional<Array>;
using MaybeShape = std::optional<Shape>;

inline Array AsResult(Array x) { return x; }

template <typename... Parts>
std::vector<Array> AsResult(const std::tuple<Parts...>& parts) {
  return std::apply([](const auto&... x) { return std::vector{x...}; }, parts);
}

// `kFunction` with `Fields` in place of its last parameter, which has them.
template <auto kFunction, typename... Fields>
struct Spread;

template <typename Result, typename... Parameters,
          Result (*kFunction)(Parameters...), typename... Fields>
struct Spread<kFunction, Fields...> {
  template <size_t kPosition>
  using Parameter = std::tuple_element_t<kPosition, std::tuple<Parameters...>>;

  template <size_t... kPositions>
  static auto Call(Parameter<kPositions>... arguments, Fields... fields) {
    return AsResult(kFunction(arguments..., {fields...}));
  }

  static Function Of(std::string_view name, std::string_view parameters) {
    return [&]<size_t... kPositions>(std::index_sequence<kPositions...>) {
      return Plain(name, Call<kPositions...>, parameters);
    }(std::make_index_sequence<sizeof...(Parameters) - 1>());
  }
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_REGISTRY_NETWORK_ENTRY_H_
