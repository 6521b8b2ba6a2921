#ifndef TARRY_CHECK_GRADIENTS_H_
#define TARRY_CHECK_GRADIENTS_H_

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tarry/export.h"
#include "tarry/grad.h"
#include "tarry/paths.h"

namespace tarry {
namespace detail {

TARRY_API double check_gradients(const ArraysFunction& function, Arrays inputs,
                                 const std::vector<std::string>& names,
                                 double step, double tolerance);

}  // namespace detail

// Compares the gradient of `function(inputs)`, from a nest to a nest, with
// central differences along random directions. The inputs are widened to f64 or
// c128. Gives the greatest relative difference, or throws ValueError and names
// the input if that passes `tolerance`.
template <typename Function, typename Nest>
double check_gradients(Function&& function, const Nest& inputs,
                       double step = 1e-6, double tolerance = 1e-5) {
  std::map<const Array*, std::string> paths;
  detail::for_each_named(inputs, [&](const std::string& path, const Array& x) {
    paths[&x] = path;
  });
  std::vector<std::string> names;
  detail::for_each_leaf(inputs,
                        [&](const Array& x) { names.push_back(paths[&x]); });
  const auto flat = [&](detail::Arrays arrays) {
    return detail::arrays_of(
        function(detail::with_arrays(inputs, std::move(arrays))));
  };
  return detail::check_gradients(flat, detail::arrays_of(inputs), names, step,
                                 tolerance);
}

}  // namespace tarry

#endif  // TARRY_CHECK_GRADIENTS_H_
