// Python objects as Tarry's values, and back. All of it needs the GIL.

#ifndef TARRY_FRONTEND_PYTHON_VALUES_H_
#define TARRY_FRONTEND_PYTHON_VALUES_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/python/gil.h"
#include "frontend/registry/value.h"

namespace tarry::python {

// For messages: "a 'set'".
std::string Describe(nb::handle object);

// Valid while the str lives. Raises UnicodeEncodeError for a lone surrogate.
std::string_view ToText(nb::handle text);

// Of what os.fsencode gives.
std::string ToPath(const nb::bytes& path);

// Null if it is not a tarry.Array. Throws ValueError if it was donated.
Array* ArrayIn(nb::handle object);
const Array& NotDonated(const Array& x);

// A Python or NumPy number. Throws DTypeError for an integer beyond 64 bits.
std::optional<Scalar> NumberIn(nb::handle object);

// Whether it is such an integer.
bool IsHuge(nb::handle object);
// Such an integer as a float, if `dtype` is a float or complex one, as in
// NumPy. Otherwise the object itself.
nb::object FittedTo(DType dtype, nb::handle object);

// Whether it is another library's array; and a copy of one.
bool IsForeignArray(nb::handle object);
Array CopyForeignArray(nb::handle object);

// Nothing if the object itself, rather than a part of it, has no such form.
std::optional<frontend::Value> ValueIn(nb::handle object);
// Throws DTypeError instead.
frontend::Value ToValue(nb::handle object);

// A tarry.Device or its name; the default device for None.
Device ToDevice(nb::handle device);

// That of the first tarry.Array among the arguments or in a list of them. Host
// data then goes there too.
std::optional<Device> FirstDevice(nb::handle arguments);

// A list in which None stands for an array that holds nothing.
std::vector<Array> ToArrays(const nb::list& arrays);

nb::object ToPython(Scalar number);
nb::object ToPython(frontend::Value value);
nb::list ToList(std::vector<Array> arrays);

}  // namespace tarry::python

#endif  // TARRY_FRONTEND_PYTHON_VALUES_H_
