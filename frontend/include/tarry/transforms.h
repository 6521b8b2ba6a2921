// Transforms of functions over nests of arrays (see tarry/nest.h). They compose
// with each other, with those of tarry/grad.h, and with loops.

#ifndef TARRY_TRANSFORMS_H_
#define TARRY_TRANSFORMS_H_

#include <cstddef>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "tarry/array.h"
#include "tarry/control.h"
#include "tarry/creation.h"
#include "tarry/grad.h"

namespace tarry {

namespace detail {

using Axis = std::optional<Int>;

// `out_axis` takes a result's position, and is 0 if null.
TARRY_API Arrays vmap(const ArraysFunction& function, const Arrays& arguments,
                      const std::vector<Axis>& in_axes,
                      const std::function<Axis(std::size_t)>& out_axis,
                      bool numbers_draws = true);
// The tangents of the results.
TARRY_API Arrays jvp(const ArraysFunction& function, Arrays primals,
                     Arrays tangents);
// For each result, a block for each argument.
TARRY_API Arrays jacobian(const ArraysFunction& function,
                          const Arrays& arguments, bool forward);
TARRY_API Arrays checkpoint(const ArraysFunction& function, Arrays arguments);

// Has `transform` call `function` over flat lists, and gives the results its
// nest.
template <typename Function, typename Transform, typename... Nests>
auto transformed(const Function& function, Transform transform,
                 const Nests&... arguments) {
  const std::tuple<Nests...> given(arguments...);
  std::optional<std::decay_t<std::invoke_result_t<const Function&, Nests...>>>
      like;
  Arrays results = transform(
      [&](Arrays arrays) {
        return arrays_of(like.emplace(
            std::apply(function, with_arrays(given, std::move(arrays)))));
      },
      arrays_of(given));
  return with_arrays(std::move(like).value(), std::move(results));
}

template <typename Function>
auto jacobian_of(Function function, bool forward) {
  return [function = std::move(function), forward](const auto& first,
                                                   const auto&... rest) {
    const auto flat = [&](Arrays arrays) {
      return Arrays{function(with_arrays(first, std::move(arrays)), rest...)};
    };
    return with_arrays(first, jacobian(flat, arrays_of(first), forward));
  };
}

}  // namespace detail

// A function that applies `function` to each item along an axis of its
// arguments, and stacks the results along `out_axis`. `in_axes` has an axis or
// `none` for each argument, and by default 0 for all.
template <typename Function>
auto vmap(Function function, std::vector<std::optional<Int>> in_axes = {},
          Int out_axis = 0) {
  return [function = std::move(function), in_axes = std::move(in_axes),
          out_axis](const auto&... arguments) {
    if (!in_axes.empty() && in_axes.size() != sizeof...(arguments))
      throw ValueError("vmap: in_axes needs one entry for each argument");
    std::vector<detail::Axis> axes;
    std::size_t next = 0;
    (axes.insert(axes.end(), detail::arrays_of(arguments).size(),
                 in_axes.empty() ? detail::Axis(0) : in_axes[next++]),
     ...);
    const auto transform = [&](const detail::ArraysFunction& flat,
                               const detail::Arrays& arrays) {
      return detail::vmap(flat, arrays, axes,
                          [&](std::size_t) { return out_axis; });
    };
    return detail::transformed(function, transform, arguments...);
  };
}

// The pair of `function(primal)` and its derivative in the direction `tangent`.
template <typename Function, typename Nest>
auto jvp(const Function& function, const Nest& primal, const Nest& tangent) {
  std::optional<std::decay_t<std::invoke_result_t<const Function&, Nest>>>
      value;
  const auto flat = [&](detail::Arrays arrays) {
    return detail::arrays_of(value.emplace(
        function(detail::with_arrays(primal, std::move(arrays)))));
  };
  detail::Arrays tangents =
      detail::jvp(flat, detail::arrays_of(primal),
                  detail::arrays_like("jvp", tangent, primal));
  return std::pair(value.value(),
                   detail::with_arrays(value.value(), std::move(tangents)));
}

// A function that computes `forward(arguments...)`, and whose derivative is
// `rule(tangent, result, arguments...)`. The arguments are floats, and
// `tangent` is a nest like the one, or a tuple for several. The rule must be
// linear in it, and gradients come from its transpose.
template <typename Forward, typename Rule>
auto custom_jvp(Forward forward, Rule rule) {
  return custom_vjp(std::move(forward), [rule = std::move(rule)](
                                            const auto& cotangent,
                                            const auto& result,
                                            const auto&... arguments) {
    const auto zeros = map_arrays([](const Array& x) { return zeros_like(x); },
                                  detail::pack(arguments...));
    return vjp(
               [&](const auto& tangent) {
                 return rule(tangent, result, arguments...);
               },
               zeros)
        .second(cotangent);
  });
}

// The Jacobian of a function that gives one array, by its first argument: a
// nest like that, whose arrays have the result's axes and then their own.
// `jacfwd` costs a pass for each element of the argument, and `jacrev` one for
// each of the result.
template <typename Function>
auto jacfwd(Function function) {
  return detail::jacobian_of(std::move(function), true);
}
template <typename Function>
auto jacrev(Function function) {
  return detail::jacobian_of(std::move(function), false);
}
// For a first argument that is one array.
template <typename Function>
auto hessian(Function function) {
  return jacfwd(jacrev(std::move(function)));
}

// `function`, whose gradient computes it again and so keeps only its arguments.
template <typename Function>
auto checkpoint(Function function) {
  return [function = std::move(function)](const auto&... arguments) {
    return detail::transformed(function, detail::checkpoint, arguments...);
  };
}

}  // namespace tarry

#endif  // TARRY_TRANSFORMS_H_
