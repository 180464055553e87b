// Before a job relies on a group of kernels, a small batch goes through them and is compared with
// the CPU's result. So a faulty card, driver or PTX compiler is an error, and never a wrong output.
#pragma once

#include <cstdint>

#include "kernels/device_error.h"

namespace keysieve {

enum class KernelGroup : uint8_t {
  hashing,
  hash_table,
  resident_table,
  partition_aggregator,
  counter_array,
  filter,
  digests,
  shingles,
};

class WrongAnswer : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace keysieve
