// Starts a job's GPU backend, if the job should have one.
#pragma once

#include "host/backend/gpu/gpu_backend.h"
#include "host/engine/plan.h"
#include "keysieve/options.h"

namespace keysieve {

struct GpuRequest {
  const Resources& resources;
  const MemoryRequirements& requirements;
  const Tuning& tuning;
  InstructionSet instruction_set;
  unsigned max_threads;
  size_t memory_limit;
};

struct GpuSetup {
  std::unique_ptr<GpuBackend> backend;  // null if the job is to run on the CPU
  Plan plan{};
  bool has_tried_cuda = false;  // whose memory then stays resident
};

// For DeviceChoice::gpu, it throws GpuUnusable instead of giving no backend.
GpuSetup start_gpu(const GpuRequest& request);

}  // namespace keysieve
