// Users' own elementwise functions, given as source code.

#include "tarry/source.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "frontend/python/values.h"

namespace tarry::python {
namespace {

Array Call(const ElementwiseFunction& function, const nb::args& args) {
  std::optional<Scope> scope;
  if (const auto device = FirstDevice(args)) scope.emplace(*device);
  std::vector<frontend::HeldOperand> held;
  for (const nb::handle argument : args) held.emplace_back(ToValue(argument));
  return WithoutGil(
      [&] { return function(std::vector<Operand>(held.begin(), held.end())); });
}

}  // namespace

void BindSource(nb::module_& module) {
  nb::class_<ElementwiseFunction>(
      module, "ElementwiseFunction", nb::is_final(),
      "A scalar function, written in C++, that fuses like a built-in one:\n\n"
      "    soft = ElementwiseFunction('soft', ['x', 'k'], 'return x / (k + "
      "fabs(x));')\n\n"
      "The parameters and the result have the type `T`. The body is compiled "
      "and run, so it must be trusted.")
      .def(nb::init<const std::string&, const std::vector<std::string>&,
                    const std::string&>(),
           nb::arg("name"), nb::arg("parameters"), nb::arg("body"))
      .def("__call__", Call,
           "The operands broadcast and are promoted as for `add`.");
}

}  // namespace tarry::python
