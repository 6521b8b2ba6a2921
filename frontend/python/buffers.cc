// Host memory, through Python's buffer protocol.

#include "absl/strings/str_cat.h"
#include "frontend/host_data.h"
#include "frontend/python/values.h"
#include "tarry/creation.h"
#include "tarry/embed.h"
#include "tarry/error.h"

namespace tarry::python {
namespace {

class View {
 public:
  View(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) {
      throw nb::python_error();
    }
  }
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View() { PyBuffer_Release(&view_); }

  const Py_buffer& operator*() const { return view_; }
  const Py_buffer* operator->() const { return &view_; }

  Shape shape() const {
    return std::vector(view_.shape, view_.shape + view_.ndim);
  }

  DType dtype() const {
    const std::string_view format =
        view_.format != nullptr ? view_.format : "B";
    const std::string_view code =
        format.substr(format.find_first_of("@=<") == 0 ? 1 : 0);
    for (const auto& [codes, dtypes] : kFormats) {
      if (std::ranges::find(codes, code) == codes.end()) continue;
      for (const DType dtype : dtypes) {
        if (itemsize(dtype) == view_.itemsize) return dtype;
      }
    }
    throw DTypeError(absl::StrCat(
        "asarray: Tarry has no dtype for a buffer of format '", format, "'"));
  }

 private:
  struct Format {
    std::vector<std::string_view> codes;
    std::vector<DType> dtypes;
  };

  // A code gives the kind. Its size depends on the prefix.
  static inline const Format kFormats[] = {
      {{"f", "d", "e"}, {f32, f64, f16}},
      {{"b", "h", "i", "l", "q", "n"}, {i8, i16, i32, i64}},
      {{"B", "H", "I", "L", "Q", "N"}, {u8, u16, u32, u64}},
      {{"?"}, {bool_}},
      {{"Zf", "Zd", "F", "D"}, {c64, c128}}};

  Py_buffer view_ = {};
};

Array CopyBuffer(nb::handle object) {
  const View view(object, PyBUF_FULL_RO);
  const DType dtype = view.dtype();
  std::unique_ptr<char[]> gathered;
  if (PyBuffer_IsContiguous(&*view, 'C') == 0) {
    gathered = frontend::AllocateHost(view->len);
    if (PyBuffer_ToContiguous(gathered.get(), &*view, view->len, 'C') != 0) {
      throw nb::python_error();
    }
  }
  const void* data = gathered != nullptr ? gathered.get() : view->buf;
  return WithoutGil([&] { return from_host(data, view.shape(), dtype); });
}

Array ShareBuffer(nb::handle object) {
  auto view =
      ShareWithTarry(std::make_unique<const View>(object, PyBUF_RECORDS_RO));
  const View& memory = **view;
  ConstBuffer buffer = {memory->buf, memory.shape(), memory.dtype(), "cpu"};
  for (int axis = 0; axis < memory->ndim && memory->strides != nullptr;
       ++axis) {
    if (memory->strides[axis] % memory->itemsize != 0) {
      throw ValueError(
          "asarray: copy=False, but a stride is not a whole number of "
          "elements");
    }
    buffer.strides.push_back(memory->strides[axis] / memory->itemsize);
  }
  return WithoutGil([&] { return borrow(buffer, [view] {}); });
}

Array FromBytes(const nb::bytes& data, const nb::tuple& sizes, DType dtype) {
  const Shape shape = frontend::ToIntegers(ToValue(sizes));
  if (std::cmp_not_equal(zeros(shape, dtype).nbytes(), data.size())) {
    throw ValueError("a pickled array's bytes do not match its shape");
  }
  return WithoutGil(
      [&, bytes = data.data()] { return from_host(bytes, shape, dtype); });
}

void ReadInto(const Array& self, nb::handle target) {
  const Array x = NotDonated(self);
  const View view(target, PyBUF_WRITABLE | PyBUF_C_CONTIGUOUS);
  if (view->len != x.nbytes()) throw ValueError("the buffer has another size");
  WithoutGil([&] { x.to_host(view->buf, x.dtype()); });
}

}  // namespace

void BindBuffers(nb::module_& module) {
  module.def(
      "has_buffer",
      [](nb::handle object) { return PyObject_CheckBuffer(object.ptr()) != 0; },
      nb::arg().none());
  module.def("copy_buffer", CopyBuffer);
  module.def("share_buffer", ShareBuffer);
  module.def("from_bytes", FromBytes);
  module.def("read_into", ReadInto);
}

}  // namespace tarry::python
