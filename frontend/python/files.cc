// Files of arrays. A path is bytes, as os.fsencode gives it.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "frontend/python/values.h"
#include "tarry/error.h"
#include "tarry/io.h"
#include "tarry/snapshot.h"

namespace tarry::python {
namespace {

using Named = std::map<std::string, Array>;
using Metadata = std::map<std::string, std::string>;

// `kFunction(path, arguments...)`, on copies of the arguments.
template <auto kFunction, typename... Parameters>
auto OfPath(const nb::bytes& path, Parameters... arguments) {
  const std::string name = ToPath(path);
  return WithoutGil([&] { return kFunction(name, arguments...); });
}

Array Load(const std::string& path, const std::optional<std::string>& name) {
  return name ? load(path, *name) : load(path);
}

}  // namespace

std::string ToPath(const nb::bytes& path) {
  std::string name(path.c_str(), path.size());
  if (name.find('\0') != std::string::npos) {
    throw ValueError("a path may not have a zero byte");
  }
  return name;
}

void BindFiles(nb::module_& module) {
  module.def("load", OfPath<Load, std::optional<std::string>>, nb::arg(),
             nb::arg().none());
  module.def("load_all", OfPath<load_all>);
  module.def("load_metadata", OfPath<load_metadata>);
  module.def("save", OfPath<save, Array>);
  module.def("savez", OfPath<savez, Named>);
  module.def("savez_compressed", OfPath<savez_compressed, Named>);
  module.def("save_safetensors", OfPath<save_safetensors, Named, Metadata>);
  module.def("save_entries", OfPath<detail::save_entries, detail::Entries>);
  module.def("load_entries", OfPath<detail::load_entries, detail::Entries>);
}

}  // namespace tarry::python
