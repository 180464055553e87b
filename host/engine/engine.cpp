#include "host/engine/engine.h"

#include <fmt/format.h>

#include "host/backend/cpu/cpu_backend.h"
#include "host/engine/gpu_startup.h"
#include "host/runtime/machine.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

constexpr size_t kMinHostBytes = 4 * kMiB;
constexpr unsigned kMaxThreads = 1024;

double to_seconds(std::chrono::duration<double> time) { return time.count(); }

}  // namespace

HashKey random_hash_key() { return {random_word(), random_word()}; }

GpuUnusable::GpuUnusable(const Error& cause)
    : DeviceError(fmt::format("--device gpu cannot be used: {}; --device cpu gives the same result",
                              cause.what()),
                  cause.cause()),
      reason_(cause) {}

Engine::Engine(const Resources& resources, const MemoryRequirements& requirements)
    : resources_(resources),
      tuning_(get_tuning()),
      instruction_set_(instruction_set_named(resources.instruction_set)),
      requirements_(requirements),
      pipeline_(resources.stop) {
  if (resources.memory != 0 && resources.memory < kMinMemory) {
    throw UsageError(fmt::format("{} is too little memory; the smallest cap is --memory 64M",
                                 byte_size(resources.memory)));
  }
  if (resources.threads > kMaxThreads)
    throw UsageError(fmt::format("--threads must be at most {}", kMaxThreads));
  memory_limit_ = memory_cap(resources.memory);
  max_threads_ = resources.threads != 0 ? resources.threads : usable_threads();
  GpuSetup gpu =
      start_gpu({resources, requirements, tuning_, instruction_set_, max_threads_, memory_limit_});
  if (gpu.backend) {
    device_ = &gpu.backend->device();
    plan_ = gpu.plan;
    backend_ = std::move(gpu.backend);
  } else {
    plan_ = make_plan(requirements, max_threads_, memory_limit_, std::nullopt, tuning_);
    if (gpu.has_tried_cuda) reserve_host_memory(std::min(kCudaRuntimeBytes, plan_.host_bytes / 2));
    backend_ = std::make_unique<CpuBackend>(instruction_set_, plan_.threads);
  }
  validate_plan();
  spill_space_.emplace(resources.temp_dir, plan_.spill_buffer_bytes);
  batches_.resize(plan_.threads);
  end_grouping();
  phase_seconds_.startup = to_seconds(grouping_end_ - start_);
}

void Engine::validate_plan() const {
  const auto is_sufficient = [&](const Plan& plan) {
    return plan.host_bytes >= kMinHostBytes && plan.structure_bytes >= requirements_.filter_bytes;
  };
  if (is_sufficient(plan_)) return;
  const std::string problem = requirements_.filter_bytes > plan_.structure_bytes
                                  ? fmt::format("the filter takes {}, which does not",
                                                byte_size(requirements_.filter_bytes))
                              : requirements_.input.list_bytes > kMinHostBytes
                                  ? "the list of so many input files does not"
                                  : "the readers of these inputs do not";
  throw Error(fmt::format("{} fit the memory cap of {}; it needs {}", problem,
                          byte_size(memory_limit_), suggest_memory_option(is_sufficient)),
              Error::Cause::memory_cap);
}

std::string Engine::suggest_memory_option(
    const std::function<bool(const Plan&)>& is_sufficient) const {
  constexpr size_t kMaxSuggestedBytes = size_t{1} << 50;
  const std::optional<size_t> device_bytes =
      device_ != nullptr ? std::optional(device_->free_bytes()) : std::nullopt;
  size_t limit = memory_limit_;
  do {
    limit = round_up(limit + limit / 32, kMiB);
  } while (limit < kMaxSuggestedBytes &&
           !is_sufficient(make_plan(requirements_, max_threads_, limit, device_bytes, {})));
  return memory_option(limit);
}

void Engine::run(const std::function<bool(Batch&)>& step, uint64_t max_threads) {
  const Clock::time_point start = Clock::now();
  PhaseTotals phase_totals;
  pipeline_.run(static_cast<unsigned>(std::min<uint64_t>(plan_.threads, max_threads)),
                [&](unsigned thread, SequenceToken& sequence_token) {
                  try {
                    return run_step(step, thread, phase_totals);
                  } catch (...) {
                    if (Batch* batch = batches_[thread][0].get()) {
                      sequence_token = batch->sequence_token;
                      batch->abandon();
                    }
                    throw;
                  }
                });
  end_grouping();
  const double seconds = to_seconds(grouping_end_ - start);
  phase_seconds_.reading += seconds * phase_totals.get_fraction(Phase::reading);
  phase_seconds_.copying += seconds * phase_totals.get_fraction(Phase::copying);
  phase_seconds_.writing += seconds * phase_totals.get_fraction(Phase::writing);
}

bool Engine::run_step(const std::function<bool(Batch&)>& step, unsigned thread,
                      PhaseTotals& phase_totals) {
  const PhaseScope grouping(phase_totals, Phase::grouping);
  auto& [batch, other_batch] = batches_[thread];
  if (!batch) batch = requirements_.input.make_batch(*backend_, requirements_.hash_key);
  batch->thread = thread;
  batch->sequence_token = {};
  batch->keys->set_async(false);
  const bool has_more = step(*batch);
  if (batch->is_unfinished()) {
    pipeline_.defer(batch->sequence_token, [unfinished = batch.get(), &phase_totals] {
      const PhaseScope finishing(phase_totals, Phase::grouping);
      unfinished->finish();
    });
    batch.swap(other_batch);
    return has_more;
  }
  if (const std::function<void()> release_reservation = batch->release_reservation) {
    batch.reset();
    release_reservation();
  }
  pipeline_.run_deferred();
  return has_more;
}

void Engine::run_chunks(uint64_t keys, uint64_t max_threads,
                        const std::function<size_t(Batch&)>& get_size,
                        const std::function<void(Batch&, size_t)>& visit) {
  uint64_t next = 0;
  AnnotatedMutex mutex;
  const auto step = [&](Batch& batch) {
    std::unique_lock lock =
        pipeline_.acquire_sequence_token(mutex, batch.sequence_token, [&] { return next < keys; });
    if (!lock) return false;
    batch.first_key_index = next;
    const size_t size = std::min<uint64_t>(get_size(batch), keys - next);
    next += size;
    lock.unlock();
    visit(batch, size);
    return true;
  };
  run(step, max_threads);
}

void Engine::run_ranges(uint64_t keys, size_t batch_keys,
                        const std::function<void(Batch&, size_t)>& visit) {
  run_chunks(keys, keys / batch_keys + 1, [=](Batch&) { return batch_keys; }, visit);
}

void Engine::reserve_host_memory(size_t bytes) {
  plan_.host_bytes -= bytes;
  if (device_ == nullptr) plan_.structure_bytes = std::min(plan_.structure_bytes, plan_.host_bytes);
}

void Engine::notice(const std::string& message) const {
  if (resources_.on_notice) resources_.on_notice(message);
}

void Engine::report(const Progress& progress) const {
  if (resources_.on_progress) resources_.on_progress(progress);
}

Summary Engine::summary() const {
  Summary summary;
  summary.bytes_spilled = spill_space_->written();
  const Clock::time_point now = Clock::now();
  summary.seconds = to_seconds(now - start_);
  PhaseSeconds& phases = summary.phase_seconds = phase_seconds_;
  phases.writing += to_seconds(now - grouping_end_);
  phases.grouping = std::max(
      summary.seconds - phases.startup - phases.reading - phases.copying - phases.writing, 0.0);
  summary.device = backend_->name();
  summary.threads = plan_.threads;
  return summary;
}

}  // namespace keysieve
