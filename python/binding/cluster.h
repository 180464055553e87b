// A Python object that runs a job's tasks, as keysieve/_cluster.py has one.
#pragma once

#include "keysieve/stages.h"
#include "python/binding/calls.h"

namespace keysieve::python {

// Takes the device from the resources, since that is for the workers. They must outlast the result.
Workers get_workers(const cli::Command& command, nb::handle cluster, Resources& resources);

void bind_tasks(nb::module_& module);

}  // namespace keysieve::python
