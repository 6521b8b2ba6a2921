// Evaluation and gradients, over flat lists of arrays.

#include "tarry/transforms.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "frontend/python/values.h"
#include "tarry/bench.h"
#include "tarry/check_gradients.h"
#include "tarry/control.h"
#include "tarry/eval.h"
#include "tarry/grad.h"
#include "tarry/training.h"

namespace tarry::python {
namespace {

using detail::Arrays;

// Calls a Python function of lists of arrays, from code that has no GIL.
template <typename... Lists>
Arrays CallBack(nb::handle function, Lists... lists) {
  const GilHeld gil;
  return [&](const auto&... arguments) {
    return ToArrays(
        nb::cast<nb::list>(InPython([&] { return function(arguments...); })));
  }(ToList(std::move(lists))...);
}

template <auto kFunction>
auto OfArrays(const nb::list& list) {
  const Arrays arrays = ToArrays(list);
  return WithoutGil([&] { return kFunction(arrays); });
}

nb::object Pullback(nb::handle function, const nb::list& list) {
  Arrays arguments = ToArrays(list);
  detail::ArraysFunction pullback = WithoutGil([&] {
    return detail::pullback(
        [&](Arrays given) { return CallBack(function, std::move(given)); },
        std::move(arguments));
  });
  return nb::cpp_function([pullback =
                               std::move(pullback)](const nb::list& given) {
    Arrays cotangents = ToArrays(given);
    return ToList(WithoutGil([&] { return pullback(std::move(cotangents)); }));
  });
}

double CheckGradients(nb::handle function, const nb::list& list,
                      const nb::list& paths, double step, double tolerance) {
  Arrays inputs = ToArrays(list);
  std::vector<std::string> names;
  for (const nb::handle path : paths) names.emplace_back(nb::str(path).c_str());
  return WithoutGil([&] {
    return detail::check_gradients(
        [&](Arrays given) { return CallBack(function, std::move(given)); },
        std::move(inputs), names, step, tolerance);
  });
}

// The last array is the second argument.
template <auto kFunction>
nb::list WithFactor(const nb::list& list) {
  Arrays arrays = ToArrays(list);
  const Array factor = arrays.back();
  arrays.pop_back();
  return ToList(
      WithoutGil([&] { return kFunction(std::move(arrays), factor); }));
}

nb::list WithRule(const nb::list& results, const nb::list& arguments,
                  nb::object rule) {
  Arrays outputs = ToArrays(results);
  const Arrays inputs = ToArrays(arguments);
  const auto call = [kept = ShareWithTarry(std::move(rule))](
                        Arrays cotangents, Arrays values, Arrays given) {
    return CallBack(*kept, std::move(cotangents), std::move(values),
                    std::move(given));
  };
  return ToList(WithoutGil(
      [&] { return detail::with_rule(std::move(outputs), inputs, call); }));
}

detail::ArraysFunction Flat(nb::handle function) {
  return
      [function](Arrays given) { return CallBack(function, std::move(given)); };
}

// Binds a function of a Python function, a list of arrays, and further
// arguments.
template <auto kFunction, typename... More>
nb::list Transformed(nb::handle function, const nb::list& list, More... more) {
  Arrays arrays = ToArrays(list);
  return ToList(WithoutGil(
      [&] { return kFunction(Flat(function), std::move(arrays), more...); }));
}

std::optional<Int> AsInt(std::optional<int64_t> n) {
  return n ? std::optional<Int>(*n) : std::nullopt;
}

// A bound or an index, which the list holds if it is an array.
Operand OperandOf(nb::handle x, Arrays& held) {
  if (const std::optional<Scalar> number = NumberIn(x)) return *number;
  nb::list list;
  list.append(x);
  return held.emplace_back(ToArrays(list)[0]);
}

void BindControl(nb::module_& module) {
  module.def("fori_loop", [](nb::handle lower, nb::handle upper,
                             nb::handle body, const nb::list& init) {
    Arrays held;
    held.reserve(2);
    const Operand first = OperandOf(lower, held);
    const Operand end = OperandOf(upper, held);
    const Arrays arrays = ToArrays(init);
    return ToList(WithoutGil(
        [&] { return detail::fori_loop(first, end, Flat(body), arrays); }));
  });
  module.def("while_loop",
             [](nb::handle condition, nb::handle body, const nb::list& init) {
               const Arrays arrays = ToArrays(init);
               return ToList(WithoutGil([&] {
                 return detail::while_loop(Flat(condition), Flat(body), arrays);
               }));
             });
  module.def(
      "scan",
      [](nb::handle body, const nb::list& init, const nb::list& xs,
         std::optional<int64_t> length, bool reverse) {
        return Transformed<detail::scan>(body, init, ToArrays(xs),
                                         AsInt(length), reverse);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("branch", [](const std::string& op, nb::handle index,
                          const nb::list& branches, const nb::list& operands) {
    Arrays held;
    const Operand chosen = OperandOf(index, held);
    std::vector<detail::ArraysFunction> flat;
    for (const nb::handle branch : branches) flat.push_back(Flat(branch));
    const Arrays arrays = ToArrays(operands);
    return ToList(
        WithoutGil([&] { return detail::branch(op, chosen, flat, arrays); }));
  });
  module.def("associative_scan",
             Transformed<detail::associative_scan, int64_t, bool>);
  module.def("vmap", [](nb::handle function, const nb::list& list,
                        const std::vector<std::optional<int64_t>>& in_axes,
                        nb::handle out_axis) {
    std::vector<detail::Axis> axes;
    std::ranges::transform(in_axes, std::back_inserter(axes), AsInt);
    const auto axis_of = [out_axis](size_t i) {
      const GilHeld gil;
      return AsInt(nb::cast<std::optional<int64_t>>(
          InPython([&] { return out_axis(i); })));
    };
    return Transformed<detail::vmap>(function, list, axes, axis_of, true);
  });
  module.def("jvp", [](nb::handle function, const nb::list& primals,
                       const nb::list& tangents) {
    return Transformed<detail::jvp>(function, primals, ToArrays(tangents));
  });
  module.def("jacobian", Transformed<detail::jacobian, bool>);
  module.def("checkpoint", Transformed<detail::checkpoint>);
}

nb::tuple Bench(nb::handle function) {
  const Benchmark found = WithoutGil(
      [&] { return detail::bench([&] { return CallBack(function); }); });
  return nb::make_tuple(found.seconds, found.bytes_moved, found.minimum_bytes,
                        found.bandwidth_share, found.kernels,
                        found.library_calls, found.compile_seconds,
                        found.unfused_seconds);
}

}  // namespace

void BindTransforms(nb::module_& module) {
  module.def("eval", OfArrays<eval<Arrays>>);
  module.def("wait", OfArrays<wait<Arrays>>);
  module.def("explain", [](const nb::list& list, std::string target,
                           bool stages, bool source) {
    const Arrays arrays = ToArrays(list);
    return WithoutGil([&] {
      return explain(ExplainOptions{std::move(target), stages, source}, arrays);
    });
  });
  module.def("bench", Bench);
  BindControl(module);
  module.def("gradients", Transformed<detail::gradients>);
  module.def("pullback", Pullback);
  module.def("check_gradients", CheckGradients);
  module.def("clip_by_global_norm", WithFactor<detail::clip_by_global_norm>);
  module.def("unscale", WithFactor<detail::unscale>);
  module.def("is_recorded", OfArrays<detail::is_recorded>);
  module.def("with_rule", WithRule);
}

}  // namespace tarry::python
