// Stands in for the CUDA layer in a build that had no toolkit.
#include "kernels/device.h"
#include "keysieve/error.h"
#include "keysieve/options.h"

namespace keysieve {

bool built_with_cuda() { return false; }

bool may_have_gpu() { return false; }

std::shared_ptr<Device> open_cuda_device(int /*ordinal*/) {
  throw Error("this keysieve was built without the CUDA toolkit");
}

}  // namespace keysieve
