#include "host/engine/device_choice.h"

#include <algorithm>

namespace keysieve {
namespace {

// Fitted to `count` on an H100 with 16 Xeon cores; see docs/benchmarks.md. Of the jobs that may
// take a GPU, it is the fastest on the CPU.
constexpr double kCpuSecondsPerRecord = 31e-9;  // on one core, as are the next two
constexpr double kCpuSecondsPerByte = 0.81e-9;
constexpr double kGpuSecondsPerByte = 0.9e-9;
constexpr double kGpuStartupSeconds = 0.3;

// Allows for other cores and cards.
constexpr double kMinSpeedup = 1.5;
// With fewer, the CPU's table may stay in its cache, and is then much faster than estimated.
constexpr double kMinGpuDistinctFraction = 1.0 / 16;

}  // namespace

bool is_gpu_faster(const Workload& workload, unsigned thread_count, const Tuning& tuning) {
  const double cpu_seconds =
      (workload.records * kCpuSecondsPerRecord + workload.bytes * kCpuSecondsPerByte) /
      thread_count;
  const double gpu_seconds =
      tuning.gpu_startup_seconds.value_or(kGpuStartupSeconds) +
      workload.bytes * kGpuSecondsPerByte / std::min(thread_count, kMaxGpuThreads);
  return workload.distinct_keys >= workload.records * kMinGpuDistinctFraction &&
         cpu_seconds > kMinSpeedup * gpu_seconds;
}

}  // namespace keysieve
