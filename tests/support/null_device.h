// A device that accepts all work and does none, for timing the host's side of a GPU job alone. The
// job's results are meaningless.
#pragma once

#include "kernels/device.h"

namespace keysieve::testing {

std::shared_ptr<Device> make_null_device();

}  // namespace keysieve::testing
