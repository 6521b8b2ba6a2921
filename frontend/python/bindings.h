// The parts of the module `tarry._core`.

#ifndef TARRY_FRONTEND_PYTHON_BINDINGS_H_
#define TARRY_FRONTEND_PYTHON_BINDINGS_H_

#include <nanobind/nanobind.h>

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
void BindGroups(nb::module_& module);
void BindBundles(nb::module_& module);
void BindHosts(nb::module_& module);

}  // namespace tarry::python

#endif  // TARRY_FRONTEND_PYTHON_BINDINGS_H_
