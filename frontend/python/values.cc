#include "frontend/python/values.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <complex>
#include <deque>

#include "absl/strings/str_cat.h"
#include "frontend/access.h"
#include "frontend/ops/check.h"
#include "tarry/creation.h"
#include "tarry/random.h"

namespace tarry::python {
namespace {

using frontend::Sequence;
using frontend::Value;

// These are set at import, and never released.
nb::handle array_type;
nb::handle dtype_type;

bool IsSequence(nb::handle object) {
  return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr()) ||
         PyRange_Check(object.ptr());
}

Scalar FromInteger(nb::handle integer) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return value;
  const uint64_t large = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  throw DTypeError("an integer does not fit in 64 bits; convert it to a float");
}

std::optional<Scalar> PlainNumberIn(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (PyBool_Check(raw)) return Scalar(raw == Py_True);
  if (PyLong_Check(raw)) return FromInteger(object);
  if (PyFloat_Check(raw)) return Scalar(PyFloat_AsDouble(raw));
  if (PyComplex_Check(raw)) {
    return Scalar(
        std::complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw)));
  }
  return std::nullopt;
}

// NumPy is never imported for this: with no NumPy, nothing is its scalar.
bool IsNumpyScalar(nb::handle object) {
  const nb::handle numpy =
      PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  if (!numpy.is_valid()) return false;
  const nb::object generic = nb::getattr(numpy, "generic", nb::none());
  return !generic.is_none() && nb::isinstance(object, generic);
}

// NumPy's float64 and complex128 are Python's own types too.
bool IsTypedDouble(nb::handle object) {
  PyObject* const raw = object.ptr();
  return !PyFloat_CheckExact(raw) && !PyComplex_CheckExact(raw) &&
         (PyFloat_Check(raw) || PyComplex_Check(raw)) && IsNumpyScalar(object);
}

// As in Python, an end beyond 64 bits clamps.
std::optional<Int> SliceEnd(nb::handle slice, const char* name) {
  const nb::object end = slice.attr(name);
  if (end.is_none()) return std::nullopt;
  const Py_ssize_t position = PyNumber_AsSsize_t(end.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return position;
}

[[noreturn]] void FailNoValue(nb::handle object) {
  throw DTypeError(absl::StrCat(
      "expected an array, a number, a dtype, a string, or a tuple or list of "
      "them, but got ",
      Describe(object)));
}

void CheckDepth(size_t depth) {
  if (depth > frontend::kMaxSequenceDepth) {
    throw ValueError(absl::StrCat("a tuple or list may be nested at most ",
                                  frontend::kMaxSequenceDepth, " deep"));
  }
}

// Python's own number types, and NumPy's dtypes and scalar types.
std::optional<DType> ForeignDType(nb::handle object) {
  if (!PyType_Check(object.ptr()) && !nb::hasattr(object.type(), "isbuiltin"))
    return std::nullopt;
  const nb::object dtype =
      nb::module_::import_("tarry._dtypes").attr("_foreign")(object);
  return dtype.is_none() ? std::nullopt : std::optional(nb::cast<DType>(dtype));
}

std::optional<sparse::Csr> SparseIn(nb::handle object) {
  const nb::object pattern = nb::getattr(object, "pattern", nb::none());
  if (!nb::isinstance<sparse::Pattern>(pattern)) return std::nullopt;
  return sparse::Csr(nb::cast<Array>(object.attr("data")),
                     nb::cast<sparse::Pattern>(pattern));
}

std::optional<Value> ValueAt(nb::handle object, size_t depth) {
  if (const Array* x = ArrayIn(object)) return *x;
  if (object.is_none()) return frontend::None{};
  if (const auto number = PlainNumberIn(object)) return *number;
  if (IsSequence(object)) {
    CheckDepth(depth + 1);
    std::vector<Value> items;
    bool has_doubles = false;
    for (const nb::handle item : object) {
      has_doubles |= IsTypedDouble(item);
      std::optional<Value> value = ValueAt(item, depth + 1);
      if (!value) FailNoValue(item);
      items.push_back(*std::move(value));
      // One item past the limit is enough for Sequence to refuse.
      if (std::ssize(items) > frontend::kMaxSequenceItems) break;
    }
    return Sequence(
        PyTuple_Check(object.ptr()) ? Sequence::kTuple : Sequence::kList,
        std::move(items), has_doubles);
  }
  if (object.type().is(dtype_type)) return nb::cast<DType>(object);
  if (PySlice_Check(object.ptr())) {
    return Slice{SliceEnd(object, "start"), SliceEnd(object, "stop"),
                 SliceEnd(object, "step")};
  }
  if (object.ptr() == Py_Ellipsis) return ellipsis;
  if (PyUnicode_Check(object.ptr())) return std::string(ToText(object));
  if (const auto number = NumberIn(object)) return *number;
  if (const auto dtype = ForeignDType(object)) return *dtype;
  if (IsForeignArray(object)) return CopyForeignArray(object);
  if (const auto matrix = SparseIn(object)) return *matrix;
  if (PyIndex_Check(object.ptr())) {
    const nb::object integer = nb::steal(PyNumber_Index(object.ptr()));
    if (!integer.is_valid()) throw nb::python_error();
    return FromInteger(integer);
  }
  return std::nullopt;
}

// Unlike a Sequence, this takes any number of elements.
class NestedList {
 public:
  NestedList(nb::handle nest, std::optional<DType> dtype) : dtype_(dtype) {
    for (nb::object level = nb::borrow(nest); IsSequence(level);) {
      const size_t length = nb::len(level);
      shape_.push_back(length);
      CheckDepth(shape_.size());
      level = length == 0 ? nb::none() : nb::object(level[0]);
    }
    frontend::CheckShape("asarray", {shape_.data(), shape_.size()});
    Gather(nest, 0);
  }

  Array ToArray() const {
    return frontend::FromElements(elements_, shape_, dtype_, has_doubles_);
  }

 private:
  void Gather(nb::handle object, size_t axis) {
    const bool inner = axis < shape_.size();
    if (IsSequence(object) != inner ||
        (inner && std::cmp_not_equal(nb::len(object), shape_[axis]))) {
      throw ShapeError(
          "asarray: the nested lists are ragged: their lengths differ");
    }
    if (inner) {
      for (const nb::handle item : object) Gather(item, axis + 1);
    } else if (const Array* x = ArrayIn(object)) {
      elements_.emplace_back(arrays_.emplace_back(*x));
    } else if (const auto number =
                   NumberIn(FittedTo(dtype_.value_or(i64), object))) {
      elements_.emplace_back(*number);
      has_doubles_ |= IsTypedDouble(object);
    } else if (IsForeignArray(object)) {
      elements_.emplace_back(arrays_.emplace_back(CopyForeignArray(object)));
    } else {
      throw DTypeError(absl::StrCat(
          "asarray: expected numbers or arrays, but got ", Describe(object)));
    }
  }

  std::optional<DType> dtype_;
  Shape shape_;
  bool has_doubles_ = false;
  std::deque<Array> arrays_;  // What the elements point to.
  std::vector<Operand> elements_;
};

Array FromPython(nb::handle object, std::optional<DType> dtype) {
  if (const auto number = NumberIn(FittedTo(dtype.value_or(i64), object)))
    return asarray(*number, dtype);
  const NestedList list(object, dtype);
  return WithoutGil([&] { return list.ToArray(); });
}

void BindDType(nb::module_& module) {
  nb::enum_<DType> dtype(module, "DType", "The type of an array's elements.");
  for (const ir::DTypeInfo& info : ir::kDTypes)
    dtype.value(info.numpy_name, info.dtype);
  const auto text = [](DType self) {
    return absl::StrCat("tarry.", ir::Info(self).numpy_name);
  };
  dtype.def("__repr__", text).def("__str__", text);
  dtype.def_prop_ro("itemsize", itemsize, "Bytes in one element.");
  dtype_type = dtype;
}

void BindPattern(nb::module_& module) {
  using sparse::Pattern;
  nb::class_<Pattern>(
      module, "Pattern", nb::is_final(),
      "Where a sparse matrix has its entries. It never changes.")
      .def_prop_ro("shape",
                   [](const Pattern& self) {
                     return nb::make_tuple(self.shape()[0], self.shape()[1]);
                   })
      .def(
          "__eq__",
          [](const Pattern& a, const Pattern& b) {
            return &a.structure() == &b.structure() &&
                   a.transposed() == b.transposed();
          },
          nb::is_operator())
      .def("__hash__", [](const Pattern& self) {
        return reinterpret_cast<intptr_t>(&self.structure());
      });
}

void BindKey(nb::module_& module) {
  nb::class_<random::Key>(module, "Key", nb::is_final(),
                          "Names a stream of random numbers.")
      .def_prop_ro("bits", &random::Key::bits,
                   "The integer from which `random.key` makes this key.")
      .def(
          "__eq__", [](random::Key a, random::Key b) { return a == b; },
          nb::is_operator())
      .def("__hash__", &random::Key::bits)
      .def("__reduce__",
           [](random::Key self) {
             return nb::make_tuple(
                 nb::module_::import_("tarry.random").attr("key"),
                 nb::make_tuple(self.bits()));
           })
      .def("__repr__", [](random::Key self) {
        return absl::StrCat("random.key(", self.bits(), ")");
      });
}

}  // namespace

std::string Describe(nb::handle object) {
  if (PyType_Check(object.ptr())) {
    return absl::StrCat("the class '", nb::type_name(object).c_str(), "'");
  }
  return absl::StrCat("a '", nb::inst_name(object).c_str(), "'");
}

std::string_view ToText(nb::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<size_t>(size)};
}

const Array& NotDonated(const Array& x) {
  if (detail::Access::NodeOf(x) == nullptr) {
    throw ValueError("the array was donated to a compiled function");
  }
  return x;
}

Array* ArrayIn(nb::handle object) {
  if (!array_type.is_valid()) array_type = nb::type<Array>();
  if (!object.type().is(array_type) || !nb::inst_ready(object)) return nullptr;
  auto* x = nb::inst_ptr<Array>(object);
  NotDonated(*x);
  return x;
}

std::optional<Scalar> NumberIn(nb::handle object) {
  if (const auto number = PlainNumberIn(object)) return number;
  if (!IsNumpyScalar(object)) return std::nullopt;
  return PlainNumberIn(object.attr("item")());
}

bool IsHuge(nb::handle object) {
  if (!PyLong_Check(object.ptr())) return false;
  int overflow = 0;
  PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  return overflow < 0 ||
         (overflow > 0 && object.attr("bit_length")() > nb::int_(64));
}

nb::object FittedTo(DType dtype, nb::handle object) {
  const bool inexact = ir::IsFloat(dtype) || ir::IsComplex(dtype);
  return inexact && IsHuge(object) ? nb::float_(object) : nb::borrow(object);
}

bool IsForeignArray(nb::handle object) {
  return nb::hasattr(object.type(), "__dlpack__") &&
         !object.type().is(array_type);
}

Array CopyForeignArray(nb::handle object) {
  const nb::object asarray =
      nb::module_::import_("tarry._conversion").attr("asarray");
  return nb::cast<Array>(InPython([&] { return asarray(object); }));
}

std::optional<Value> ValueIn(nb::handle object) { return ValueAt(object, 0); }

Value ToValue(nb::handle object) {
  std::optional<Value> value = ValueIn(object);
  if (!value) FailNoValue(object);
  return *std::move(value);
}

Device ToDevice(nb::handle device) {
  if (nb::isinstance<Device>(device)) return nb::cast<Device>(device);
  // The first use of a GPU starts its driver.
  if (device.is_none()) return WithoutGil(default_device);
  if (!PyUnicode_Check(device.ptr())) {
    throw DTypeError(absl::StrCat(
        "expected a tarry.Device or a name such as 'cuda:0', but got ",
        Describe(device)));
  }
  const std::string_view name = ToText(device);
  return WithoutGil([&] { return Device(name); });
}

std::optional<Device> FirstDevice(nb::handle arguments) {
  for (const nb::handle argument : arguments) {
    if (const Array* x = ArrayIn(argument)) return x->device();
    if (!PyTuple_Check(argument.ptr()) && !PyList_Check(argument.ptr()))
      continue;
    for (const nb::handle item : argument) {
      if (const Array* x = ArrayIn(item)) return x->device();
    }
  }
  return std::nullopt;
}

std::vector<Array> ToArrays(const nb::list& arrays) {
  std::vector<Array> all;
  for (const nb::handle item : arrays) {
    const Array* x = ArrayIn(item);
    if (x == nullptr && !item.is_none()) {
      throw DTypeError(
          absl::StrCat("expected a tarry.Array, but got ", Describe(item)));
    }
    all.push_back(x != nullptr ? *x : Array());
  }
  return all;
}

nb::object ToPython(Scalar number) {
  switch (number.held_as()) {
    case bool_:
      return nb::bool_(number.bits() != 0);
    case i64:
      return nb::int_(static_cast<int64_t>(number.bits()));
    case u64:
      return nb::int_(number.bits());
    case c128:
      return nb::steal(
          PyComplex_FromDoubles(number.as_double(), number.imaginary()));
    default:
      return nb::float_(number.as_double());
  }
}

nb::object ToPython(Value value) {
  if (auto* x = std::get_if<Array>(&value)) return nb::cast(std::move(*x));
  if (const auto* number = std::get_if<Scalar>(&value))
    return ToPython(*number);
  if (const auto* dtype = std::get_if<DType>(&value)) return nb::cast(*dtype);
  if (const auto* matrix = std::get_if<sparse::Csr>(&value)) {
    return nb::module_::import_("tarry._csr")
        .attr("CSR")(Array(matrix->data()), sparse::Pattern(matrix->pattern()));
  }
  const auto* sequence = std::get_if<Sequence>(&value);
  if (sequence == nullptr) return nb::none();
  nb::list items;
  for (const Value& item : sequence->items()) items.append(ToPython(item));
  if (sequence->fields().empty()) return nb::tuple(items);
  const nb::object types =
      nb::module_::import_("tarry._results").attr("BY_FIELDS");
  return types[nb::cast(sequence->fields())](*items);
}

nb::list ToList(std::vector<Array> arrays) {
  nb::list list;
  for (Array& x : arrays) {
    list.append(detail::Access::NodeOf(x) != nullptr ? nb::cast(std::move(x))
                                                     : nb::none());
  }
  return list;
}

void BindValues(nb::module_& module) {
  BindDType(module);
  BindKey(module);
  BindPattern(module);
  module.attr("MAX_RANK") = ir::kMaxRank;
  module.def("from_python", FromPython, nb::arg().none(), nb::arg().none());
}

}  // namespace tarry::python
