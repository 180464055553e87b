// Sizes and devices that tests and benchmarks set in place of the plan.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

namespace keysieve {

class Device;

// Zero leaves a value to the plan.
struct Tuning {
  size_t block_bytes = 0;
  size_t structure_bytes = 0;
  std::shared_ptr<Device> device;             // stands in for CUDA
  std::optional<uint64_t> table_records;      // after so many, and no sooner, partitions take over
  size_t region_bytes = 0;                    // see region_pass.h
  size_t batch_records = 0;                   // with block_bytes
  bool count_by_value = false;                // even a small file
  std::optional<double> gpu_startup_seconds;  // as DeviceChoice::automatic estimates it
};

// Returns the defaults. Tests and benchmarks link their own definition instead.
Tuning get_tuning();

}  // namespace keysieve
