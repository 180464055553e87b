// What one job runs on: a backend, threads and their batches, a memory plan and spill space.
#pragma once

#include <chrono>

#include "host/engine/plan.h"
#include "host/io/spill.h"
#include "host/runtime/phase_timer.h"
#include "host/simd/instruction_set.h"
#include "kernels/device_error.h"
#include "keysieve/error.h"
#include "keysieve/options.h"

namespace keysieve {

HashKey random_hash_key();

class GpuUnusable : public DeviceError {
 public:
  explicit GpuUnusable(const Error& cause);
  const char* reason() const { return reason_.what(); }

 private:
  Error reason_;
};

class Engine {
 public:
  Engine(const Resources& resources, const MemoryRequirements& requirements);

  Backend& backend() const { return *backend_; }
  // Null on the CPU.
  Device* device() const { return device_; }
  const Plan& plan() const { return plan_; }
  const MemoryRequirements& get_requirements() const { return requirements_; }
  const Tuning& tuning() const { return tuning_; }
  InstructionSet instruction_set() const { return instruction_set_; }
  Pipeline& pipeline() { return pipeline_; }
  SpillSpace& spill_space() { return *spill_space_; }

  // One pass. Each thread calls step() with its batch until that returns false.
  void run(const std::function<bool(Batch&)>& step, uint64_t max_threads = UINT64_MAX);
  // One pass over keys that are at hand. Each batch is told its first_key_index, and then in turn
  // asked how many keys it takes, which is at least one.
  void run_chunks(uint64_t keys, uint64_t max_threads,
                  const std::function<size_t(Batch&)>& get_size,
                  const std::function<void(Batch&, size_t)>& visit);
  // The same with batches of one size.
  void run_ranges(uint64_t keys, size_t batch_keys,
                  const std::function<void(Batch&, size_t)>& visit);

  // A pass of one batch on this thread, in which StopScope works.
  void run_serially(const std::function<void()>& work) {
    run_ranges(1, 2, [&](Batch&, size_t) { work(); });
  }

  // Bytes of host memory that the job keeps for itself, out of what the plan has left.
  void reserve_host_memory(size_t bytes);
  // `1 / divisor` of what is left, for a use that ends before the next reservation or grouping.
  size_t get_memory_share(size_t divisor) const {
    return std::min(plan_.host_bytes / divisor, plan_.structure_bytes);
  }
  // Reserves up to that share, and returns the bytes.
  size_t reserve_memory_share(size_t divisor, uint64_t max_bytes = UINT64_MAX) {
    const size_t bytes = std::min<uint64_t>(get_memory_share(divisor), max_bytes);
    reserve_host_memory(bytes);
    return bytes;
  }

  // Returns "--memory NM" for about the smallest limit whose plan satisfies `is_sufficient`.
  std::string suggest_memory_option(const std::function<bool(const Plan&)>& is_sufficient) const;
  void notice(const std::string& message) const;
  // In sequence order.
  void report(const Progress& progress) const;
  // The time from here, or from the end of a later pass, counts as writing.
  void end_grouping() { grouping_end_ = Clock::now(); }
  // The device, the threads, the spill and the time so far.
  Summary summary() const;

 private:
  using Clock = std::chrono::steady_clock;
  // A thread's batches. The second is the one whose work is pending, if the backend leaves any.
  using BatchPair = std::array<std::unique_ptr<Batch>, 2>;

  void validate_plan() const;
  bool run_step(const std::function<bool(Batch&)>& step, unsigned thread,
                PhaseTotals& phase_totals);

  Clock::time_point start_ = Clock::now();
  Clock::time_point grouping_end_;
  PhaseSeconds phase_seconds_;  // without grouping, which is the rest
  const Resources& resources_;
  Tuning tuning_;
  InstructionSet instruction_set_;
  MemoryRequirements requirements_;
  size_t memory_limit_ = 0;
  unsigned max_threads_ = 0;
  Plan plan_;
  Device* device_ = nullptr;
  std::unique_ptr<Backend> backend_;
  std::optional<SpillSpace> spill_space_;
  Pipeline pipeline_;
  std::vector<BatchPair> batches_;
};

}  // namespace keysieve
