// Users' own code: elementwise functions given as source, and callbacks.

#include "tarry/source.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "frontend/ops/build.h"
#include "frontend/python/values.h"
#include "tarry/embed.h"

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

// The function gets copies, which it may keep.
void RunCallback(const nb::object& function, const CustomCall& call) {
  const Scope beside{call.output.device};
  std::vector<Array> inputs;
  inputs.reserve(call.inputs.size());
  for (const ConstBuffer& input : call.inputs)
    inputs.push_back(frontend::CopyNow(borrow(input)));
  const Array result = [&] {
    const GilHeld gil;
    return nb::cast<Array>(
        InPython([&] { return function(*ToList(std::move(inputs))); }));
  }();
  eval_into(result, call.output).synchronize();
}

Array PythonCall(const nb::list& inputs, const std::vector<int64_t>& shape,
                 DType dtype, const nb::object& function) {
  const std::vector<Array> arrays = ToArrays(inputs);
  const auto held = ShareWithTarry(function);
  return WithoutGil([&] {
    return custom_call(arrays, shape, dtype, [held](const CustomCall& call) {
      RunCallback(*held, call);
    });
  });
}

}  // namespace

void BindSource(nb::module_& module) {
  module.def("custom_call", PythonCall);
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
