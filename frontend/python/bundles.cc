// Bundles. A path is bytes, as os.fsencode gives it.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "frontend/ops/check.h"
#include "frontend/python/values.h"
#include "tarry/bundle.h"

namespace tarry::python {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;
using Range = std::tuple<std::string, int64_t, int64_t, int64_t>;

// `function` maps a list of arrays to a list of names and a list of arrays.
Exported::Flat Flat(nb::handle function) {
  return [function](const std::vector<Array>& arguments) {
    const GilHeld gil;
    const nb::list list = ToList(arguments);
    const nb::object both = InPython([&] { return function(list); });
    const auto names = nb::cast<std::vector<std::string>>(both[0]);
    Exported::Results results;
    for (const Array& y : ToArrays(nb::cast<nb::list>(both[1])))
      results.emplace_back(names[results.size()], y);
    return results;
  };
}

void Export(
    const nb::bytes& path,
    const std::vector<std::tuple<std::string, Pairs, nb::object>>& given,
    const std::vector<std::string>& targets, const std::vector<Range>& ranges) {
  std::vector<Exported> functions;
  for (const auto& [name, pairs, function] : given) {
    std::vector<BundleParameter> parameters;
    for (const auto& [parameter, type] : pairs)
      parameters.push_back({parameter, type});
    functions.emplace_back(name, std::move(parameters), Flat(function));
  }
  std::vector<VariableAxis> axes;
  axes.reserve(ranges.size());
  for (const auto& [name, least, most, step] : ranges)
    axes.push_back({name, least, most, step});
  const std::string file = ToPath(path);
  WithoutGil([&] { export_bundle(file, functions, targets, axes); });
}

Pairs Parameters(const BundledFunction& function) {
  Pairs pairs;
  for (const auto& [name, type] : function.parameters())
    pairs.emplace_back(name, type);
  return pairs;
}

nb::list Call(const BundledFunction& function, const nb::list& list) {
  const std::vector<Array> arguments = ToArrays(list);
  return ToList(WithoutGil([&] { return function.call(arguments); }));
}

}  // namespace

void BindBundles(nb::module_& module) {
  module.def("export_bundle", Export);
  module.def("type_text", [](const nb::list& one) {
    return frontend::TypeText(ToArrays(one).at(0));
  });
  nb::class_<BundledFunction>(module, "OpenFunction")
      .def("parameters", Parameters)
      .def("results", &BundledFunction::results)
      .def("call", Call);
  nb::class_<Bundle>(module, "OpenBundle")
      .def(nb::new_([](const nb::bytes& path) {
        const std::string file = ToPath(path);
        return WithoutGil([&] { return Bundle(file); });
      }))
      .def("functions", &Bundle::functions)
      .def("targets", &Bundle::targets)
      .def("device", &Bundle::device, ReleasesGil())
      .def("function", &Bundle::function);
}

}  // namespace tarry::python
