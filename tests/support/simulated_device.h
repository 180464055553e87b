// The device layer on the host, strict where hardware is:
// - work waits until something depends on it, and a launch's threads run shuffled on two host
// threads;
// - memory starts poisoned, and host code cannot touch it;
// - it runs out of memory, or fails, on demand.
#pragma once

#include <functional>
#include <optional>

#include "kernels/device.h"

namespace keysieve::testing {

// What a job has asked of the device.
struct DeviceCounters {
  std::atomic<uint64_t> uploaded_bytes{0};
  std::atomic<uint64_t> downloaded_bytes{0};
  std::atomic<uint64_t> allocations{0};  // of device or pinned memory
  // Waits for the whole device, or for the stream to which the thread has last given work.
  std::atomic<uint64_t> blocking_waits{0};
  std::atomic<uint64_t> region_passes{0};
};

struct Simulation {
  size_t memory = size_t{4} << 30;
  size_t foreign_bytes = 0;           // of that, what other programs hold
  uint64_t allocations = UINT64_MAX;  // later ones are refused
  bool miscopies = false;             // a bit of each download is wrong
  uint64_t failing_call = 0;          // counted from 1; this call and all later ones throw
  std::function<void()> on_fault = [] {};
  bool is_verified = false;  // no job runs known-answer tests
  // Launches of this alternative of Kernel do nothing.
  std::optional<size_t> skipped_kernel{};
  std::shared_ptr<DeviceCounters> counters = std::make_shared<DeviceCounters>();
};

std::shared_ptr<Device> make_simulated_device(const Simulation& simulation = {});

}  // namespace keysieve::testing
