// The estimates by which DeviceChoice::automatic decides between the CPU and a GPU.
#pragma once

#include <cstdint>

#include "host/engine/tuning.h"

namespace keysieve {

// More add nothing to the rate of the bus.
inline constexpr unsigned kMaxGpuThreads = 16;

struct Workload {
  double bytes;
  double records;
  double distinct_keys;
};

// Whether the job would clearly be faster on a GPU than on `thread_count` cores.
bool is_gpu_faster(const Workload& workload, unsigned thread_count, const Tuning& tuning);

}  // namespace keysieve
