// keysieve._core, which the Python package wraps.
#include <nanobind/stl/string.h>

#include "keysieve/error.h"
#include "python/binding/cluster.h"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own parameter
NB_MODULE(_core, module) {
  namespace python = keysieve::python;
  nanobind::register_exception_translator([](const std::exception_ptr& failure, void*) {
    try {
      std::rethrow_exception(failure);
    } catch (const keysieve::Error&) {
      python::raise_current();
    }
  });
  python::install_exit_handlers();
  // The objects of a daemon thread are never freed, which is no leak to report at exit.
  nanobind::set_leak_warnings(false);
  module.def("version", &keysieve::version);
  python::bind_keys(module);
  python::bind_jobs(module);
  python::bind_structures(module);
  python::bind_tasks(module);
}
