// A failure of the GPU or its driver. The same input may succeed on another try.
#pragma once

#include "keysieve/error.h"

namespace keysieve {

class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace keysieve
