// The parts of the module `tarry._core`, and how they treat the GIL.

#ifndef TARRY_FRONTEND_PYTHON_BINDINGS_H_
#define TARRY_FRONTEND_PYTHON_BINDINGS_H_

#include <nanobind/nanobind.h>

#include <memory>
#include <utility>

#include "tarry/array.h"

namespace tarry::python {

namespace nb = nanobind;

void BindErrors(nb::module_& module);
void BindDevices(nb::module_& module);
void BindValues(nb::module_& module);
void BindArray(nb::module_& module);
void BindBuffers(nb::module_& module);
void BindDlpack(nb::module_& module);
void BindSource(nb::module_& module);
void BindFunctions(nb::module_& module);
void BindNests(nb::module_& module);
void BindCompile(nb::module_& module);
void BindTransforms(nb::module_& module);
void BindFiles(nb::module_& module);
void BindHosts(nb::module_& module);

// Even building a node may compile or wait, so all of Tarry's work goes through
// this. Another thread may rebind an array meanwhile: `work` must use copies.
template <typename Work>
auto WithoutGil(Work&& work) {
  const nb::gil_scoped_release released;
  return work();
}

using ReleasesGil = nb::call_guard<nb::gil_scoped_release>;

// For a value that holds Python objects, and that Tarry may drop on any thread.
template <typename T>
std::shared_ptr<T> ShareWithTarry(T value) {
  return {new T(std::move(value)), [](T* held) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire acquired;
            delete held;
          }};
}

}  // namespace tarry::python

#endif  // TARRY_FRONTEND_PYTHON_BINDINGS_H_
