// What tarry.dist needs besides the registry.

#include <bit>
#include <string>

#include "frontend/dist/collective.h"
#include "frontend/python/nest.h"
#include "frontend/python/values.h"
#include "runtime/lazy/outstanding.h"
#include "tarry/dist.h"

namespace tarry::python {
namespace {

// The text of any other kind of key may hold its address.
void AppendKey(nb::handle key, std::string& keys) {
  if (PyTuple_Check(key.ptr())) {
    for (const nb::handle part : key) AppendKey(part, keys);
  } else if (PyUnicode_Check(key.ptr()) || PyBytes_Check(key.ptr()) ||
             PyLong_Check(key.ptr()) ||
             nb::isinstance(key,
                            nb::module_::import_("numbers").attr("Number")) ||
             nb::isinstance(key, nb::module_::import_("enum").attr("Enum"))) {
    keys.append(nb::repr(key).c_str()).push_back(0);
  }
}

}  // namespace

void BindGroups(nb::module_& module) {
  module.def(
      "borrow_group",
      [](bool of_nccl, uintptr_t handle, nb::handle chosen) {
        const Device device = ToDevice(chosen);
        return WithoutGil([&] {
          return (of_nccl ? dist::Group::borrow_nccl(
                                std::bit_cast<void*>(handle), device)
                          : dist::Group::borrow_mpi(handle, device))
              .number();
        });
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("compare_keys", [](const Structure& nest, int64_t group) {
    std::string keys;
    for (const Structure::Part& part : nest.parts()) {
      for (const nb::object& key : part.keys) AppendKey(key, keys);
    }
    if (!keys.empty()) WithoutGil([&] { frontend::CompareKeys(keys, group); });
  });
  module.def("run_outstanding", runtime::RunOutstanding, ReleasesGil());
}

}  // namespace tarry::python
