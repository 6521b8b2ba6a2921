// Gradients of functions over nests of arrays (see tarry/nest.h). They are
// pending arrays like any other, and these transforms nest to any depth.

#ifndef TARRY_GRAD_H_
#define TARRY_GRAD_H_

#include <functional>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tarry/array.h"
#include "tarry/error.h"
#include "tarry/export.h"
#include "tarry/nest.h"

namespace tarry {
namespace detail {

using Arrays = std::vector<Array>;
using ArraysFunction = std::function<Arrays(Arrays)>;
// From the results' cotangents, the results and the arguments.
using CustomRule = std::function<Arrays(Arrays, Arrays, Arrays)>;

// The gradients of the only result of `function`.
TARRY_API Arrays gradients(const ArraysFunction& function, Arrays arguments);
// Calls `function`, and returns its pullback.
TARRY_API ArraysFunction pullback(const ArraysFunction& function,
                                  Arrays arguments);
// Whether a gradient is being taken through any of these.
TARRY_API bool is_recorded(const Arrays& arrays);
// The results, with `rule` as their gradient.
TARRY_API Arrays with_rule(Arrays results, const Arrays& arguments,
                           CustomRule rule);

inline const Array& loss_of(const Array& result) { return result; }
template <typename Tuple>
Array loss_of(const Tuple& result) {
  static_assert(is_tuple<Tuple>,
                "grad: the function must return an Array, or a tuple that "
                "begins with one");
  if constexpr (is_tuple<Tuple>) return std::get<0>(result);
  return {};
}

// One argument stands for itself, and several for their tuple.
template <typename... Nests>
auto pack(const Nests&... nests) {
  if constexpr (sizeof...(Nests) == 1) {
    return (nests, ...);
  } else {
    return std::tuple<Nests...>(nests...);
  }
}

template <std::size_t Count, typename Function, typename Packed>
auto call_unpacked(Function&& function, Packed&& packed) {
  if constexpr (Count == 1) {
    return function(packed);
  } else {
    return std::apply(function, packed);
  }
}

}  // namespace detail

// The same values, through which no gradient flows.
TARRY_API Array stop_gradient(const Array& x);
template <typename Nest>
Nest stop_gradient(const Nest& nest) {
  return map_arrays([](const Array& x) { return stop_gradient(x); }, nest);
}

// A function that returns the pair of `function`'s result and its gradient with
// respect to the first argument, which is a nest like that argument. Further
// arguments may be of any type. The result is a float array with one element,
// or a tuple or pair that begins with one.
template <typename Function>
auto value_and_grad(Function function) {
  return [function = std::move(function)](const auto& first, auto&&... rest) {
    using Nest = std::decay_t<decltype(first)>;
    if constexpr (!detail::holds_arrays<Nest>()) {
      static_assert(
          detail::holds_arrays<Nest>(),
          "grad: the first argument must be an Array or a nest of them; write "
          "asarray(2.0) for a number, and put TARRY_NEST in a struct");
      return std::pair<Array, Array>();
    } else if constexpr (!std::is_invocable_v<const Function&, Nest&,
                                              decltype(rest)...>) {
      static_assert(
          std::is_invocable_v<const Function&, Nest&, decltype(rest)...>,
          "grad: the function does not take these arguments");
      return std::pair<Array, Nest>();
    } else {
      using Value = std::decay_t<
          std::invoke_result_t<const Function&, Nest&, decltype(rest)...>>;
      std::optional<Value> value;
      const auto loss = [&](detail::Arrays arrays) -> detail::Arrays {
        Nest nest = detail::with_arrays(first, std::move(arrays));
        value.emplace(function(nest, std::forward<decltype(rest)>(rest)...));
        return {detail::loss_of(*value)};
      };
      Nest gradient = detail::with_arrays(
          first, detail::gradients(std::cref(loss), detail::arrays_of(first)));
      return std::pair<Value, Nest>(std::move(*value), std::move(gradient));
    }
  };
}

// The same, for the gradient alone.
template <typename Function>
auto grad(Function function) {
  return [both = value_and_grad(std::move(function))](const auto& first,
                                                      auto&&... rest) {
    return both(first, std::forward<decltype(rest)>(rest)...).second;
  };
}

// The pair of `function(arguments...)` and its pullback. That takes a nest like
// the result, and gives the product of it with the Jacobian: a nest like the
// argument, or a tuple if there are several. It may be called many times.
template <typename Function, typename... Nests>
auto vjp(Function&& function, const Nests&... arguments) {
  using Value = std::decay_t<std::invoke_result_t<Function&, Nests&...>>;
  const auto packed = detail::pack(arguments...);
  std::optional<Value> value;
  auto flat = detail::pullback(
      [&](detail::Arrays arrays) {
        value.emplace(detail::call_unpacked<sizeof...(Nests)>(
            function, detail::with_arrays(packed, std::move(arrays))));
        return detail::arrays_of(*value);
      },
      detail::arrays_of(packed));
  auto pullback = [flat = std::move(flat), packed,
                   like = *value](const Value& cotangent) {
    if (!detail::same_structure(cotangent, like)) {
      throw ValueError(
          "vjp: the cotangent and the result differ in their lengths or keys");
    }
    return detail::with_arrays(packed, flat(detail::arrays_of(cotangent)));
  };
  return std::pair(std::move(*value), std::move(pullback));
}

// A function that computes `forward(arguments...)`, and whose pullback is
// `backward(cotangent, result, arguments...)`. That returns what a pullback of
// `vjp` does, with `Array()` for an argument that gets no gradient.
template <typename Forward, typename Backward>
auto custom_vjp(Forward forward, Backward backward) {
  return [forward = std::move(forward),
          backward = std::move(backward)](const auto&... arguments) {
    constexpr std::size_t count = sizeof...(arguments);
    auto packed = detail::pack(arguments...);
    const detail::Arrays inputs = detail::arrays_of(packed);
    auto value = detail::call_unpacked<count>(forward, stop_gradient(packed));
    detail::Arrays outputs = detail::arrays_of(value);
    if (detail::is_recorded(outputs)) {
      throw ValueError(
          "custom_vjp: the function captures an array that is being "
          "differentiated; pass it as an argument, or use stop_gradient");
    }
    if (!detail::is_recorded(inputs)) return value;
    // The rule keeps only the nests' structure, and no array alive.
    const auto rule =
        [backward,
         in = detail::with_arrays(packed, detail::Arrays(inputs.size())),
         out = detail::with_arrays(value, detail::Arrays(outputs.size()))](
            detail::Arrays cotangents, detail::Arrays results,
            detail::Arrays given) {
          const auto cotangent =
              detail::with_arrays(out, std::move(cotangents));
          const auto result = detail::with_arrays(out, std::move(results));
          const decltype(packed) gradients = detail::call_unpacked<count>(
              [&](const auto&... parts) {
                return backward(cotangent, result, parts...);
              },
              detail::with_arrays(in, std::move(given)));
          if (!detail::same_structure(gradients, in)) {
            throw ValueError(
                "custom_vjp: the gradients and the arguments differ in their "
                "lengths or keys");
          }
          return detail::arrays_of(gradients);
        };
    return detail::with_arrays(
        std::move(value), detail::with_rule(std::move(outputs), inputs, rule));
  };
}

}  // namespace tarry

#endif  // TARRY_GRAD_H_
