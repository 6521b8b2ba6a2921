// What tarry.dist needs besides the registry.

#include <bit>

#include "frontend/python/values.h"
#include "runtime/lazy/outstanding.h"
#include "tarry/dist.h"

namespace tarry::python {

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
  module.def("run_outstanding", runtime::RunOutstanding, ReleasesGil());
}

}  // namespace tarry::python
