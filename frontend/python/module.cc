#include "frontend/python/bindings.h"

NB_MODULE(_core, module) {  // NOLINT
  namespace python = tarry::python;
  // Types and dtypes are kept until the process ends, on purpose.
  nanobind::set_leak_warnings(false);
  // Classes take the name of the module, and users know them as tarry.Array.
  const nanobind::object name = module.attr("__name__");
  module.attr("__name__") = "tarry";
  python::BindErrors(module);
  python::BindDevices(module);
  python::BindValues(module);
  python::BindArray(module);
  python::BindBuffers(module);
  python::BindDlpack(module);
  python::BindSource(module);
  python::BindFunctions(module);
  python::BindNests(module);
  python::BindCompile(module);
  python::BindTransforms(module);
  python::BindFiles(module);
  python::BindGroups(module);
  python::BindBundles(module);
  python::BindHosts(module);
  module.attr("__name__") = name;
}
