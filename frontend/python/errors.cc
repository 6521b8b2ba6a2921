// Each error is also the built-in one that Python code would expect.

#include "frontend/python/bindings.h"
#include "tarry/error.h"

namespace tarry::python {
namespace {

template <typename E>
nb::object Bind(nb::module_& module, const char* name, nb::handle bases,
                const char* doc) {
  nb::object type = nb::exception<E>(module, name, bases);
  type.attr("__doc__") = doc;
  return type;
}

}  // namespace

void BindErrors(nb::module_& module) {
  // The translator that is registered last is tried first.
  const nb::object error = Bind<Error>(module, "Error", PyExc_Exception,
                                       "The base of Tarry's errors.");
  const auto also = [&](nb::handle builtin) {
    return nb::make_tuple(error, builtin);
  };
  Bind<ShapeError>(module, "ShapeError", also(PyExc_ValueError),
                   "Shapes or axes that do not fit the operation.");
  Bind<DTypeError>(module, "DTypeError", also(PyExc_TypeError),
                   "A type that the operation does not take, or a number that "
                   "does not fit the array's dtype.");
  Bind<IndexError>(module, "IndexError", also(PyExc_IndexError),
                   "An index out of range, written or read from data.");
  const nb::object value_error =
      Bind<ValueError>(module, "ValueError", also(PyExc_ValueError),
                       "An argument with the right type and a wrong value.");
  Bind<LinAlgError>(
      module, "LinAlgError", value_error,
      "A singular or indefinite matrix, or a failure to converge.");
  Bind<DeviceError>(module, "DeviceError", also(PyExc_RuntimeError),
                    "Arrays on different devices, or a device, library or "
                    "compiler that is missing or has failed.");
  Bind<OutOfMemoryError>(module, "OutOfMemoryError", also(PyExc_MemoryError),
                         "An allocation that cannot be satisfied.");
  Bind<IoError>(module, "IoError", also(PyExc_OSError),
                "A file that cannot be read or written, or is malformed.");
  Bind<InternalError>(module, "InternalError", also(PyExc_RuntimeError),
                      "A fault in Tarry itself.");
}

}  // namespace tarry::python
