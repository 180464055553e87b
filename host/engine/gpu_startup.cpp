#include "host/engine/gpu_startup.h"

#include <fmt/format.h>

#include "host/engine/engine.h"
#include "host/runtime/text.h"
#include "host/runtime/thread_pool.h"

namespace keysieve {
namespace {

Plan make_gpu_plan(const GpuRequest& request, size_t device_bytes) {
  return make_plan(request.requirements, request.max_threads, request.memory_limit, device_bytes,
                   request.tuning);
}

// CUDA takes 0.2 s to start. Meanwhile, other threads make `arena` resident and read ahead.
std::shared_ptr<Device> open_device(const GpuRequest& request, const Pages& arena) {
  const auto& prefetch = request.requirements.input.prefetch;
  std::stop_source stop;
  const TaskGroup helpers(arena.bytes() > kHugePageBytes ? 2 : 0, [&](unsigned helper) {
    if (helper == 1) return prefetch ? prefetch(stop.get_token()) : void();
    for (size_t offset = 0; offset < arena.bytes() && !stop.stop_requested();
         offset += kHugePageBytes)
      arena.populate(offset, kHugePageBytes);
  });
  const std::unique_ptr<std::stop_source, decltype([](auto* source) { source->request_stop(); })>
      stop_at_exit(&stop);
  return request.tuning.device ? request.tuning.device : open_cuda_device(request.resources.gpu);
}

// With a workload, the choice is automatic, and there is no setup for a GPU that is busy or too
// small.
GpuSetup set_up_gpu(const GpuRequest& request, const std::optional<Workload>& workload) {
  if (request.memory_limit < kMinMemoryWithGpu)
    throw Error("CUDA needs " + memory_option(kMinMemoryWithGpu) + " or more",
                Error::Cause::memory_cap);
  constexpr size_t kLargeDeviceBytes = 64 * kGiB;
  const size_t arena_bytes = make_gpu_plan(request, kLargeDeviceBytes).pinned_arena_bytes;
  Pages arena = arena_bytes > 0 ? Pages(arena_bytes, Pages::Size::huge) : Pages();
  std::shared_ptr<Device> device = open_device(request, arena);

  const size_t free_bytes = device->free_bytes();
  const Plan plan = make_gpu_plan(request, free_bytes);
  const uint64_t filter_bytes = request.requirements.filter_bytes;
  if (filter_bytes > plan.structure_bytes) {
    throw Error(fmt::format("the filter takes {}, and the GPU has room for {}",
                            byte_size(filter_bytes), byte_size(plan.structure_bytes)));
  }
  if (workload) {
    // CUDA's own context and a desktop take less.
    const bool is_busy =
        device->total_bytes() - free_bytes > std::max(2 * kGiB, device->total_bytes() / 10);
    const uint64_t table_bytes =
        count_slots(static_cast<uint64_t>(workload->records)) * sizeof(Slot);
    if (is_busy || (filter_bytes == 0 && table_bytes > plan.structure_bytes))
      return {.has_tried_cuda = true};
  }
  auto backend = std::make_unique<GpuBackend>(
      std::move(device), GpuBackend::Options{request.instruction_set, request.tuning.region_bytes},
      std::move(arena));
  // Other kernels are tested before their first use, when it is too late to take the CPU.
  backend->verify(KernelGroup::hashing);
  backend->verify(filter_bytes > 0 ? KernelGroup::filter : KernelGroup::hash_table);
  return {std::move(backend), plan, true};
}

GpuSetup set_up_gpu_if_faster(const GpuRequest& request) {
  const InputCosts& input = request.requirements.input;
  if (!request.requirements.may_choose_gpu || request.requirements.compresses_output ||
      request.resources.workers != nullptr || !input.estimate_workload ||
      !(request.tuning.device || may_have_gpu()))
    return {};
  // If CUDA starts and is of no use, the CPU must still have room beside it.
  if (request.memory_limit < 2 * (kMinMemoryWithGpu + request.requirements.filter_bytes)) return {};
  const unsigned thread_count = std::min(request.max_threads, processors());
  // A small input needs no sample: it would not gain even if its keys had three bytes.
  const auto bytes = static_cast<double>(input.estimated_bytes.value_or(0));
  if (!is_gpu_faster({bytes, bytes / 4, bytes / 4}, thread_count, request.tuning)) return {};
  const Workload workload = input.estimate_workload();
  if (!is_gpu_faster(workload, thread_count, request.tuning)) return {};
  try {
    return set_up_gpu(request, workload);
  } catch (const WrongAnswer& error) {
    if (request.resources.on_notice)
      request.resources.on_notice(
          fmt::format("warning: {}; the job runs on the CPU", error.what()));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the CPU gives the same result
  }
  return {.has_tried_cuda = true};
}

}  // namespace

GpuSetup start_gpu(const GpuRequest& request) {
  if (request.resources.device == DeviceChoice::cpu) return {};
  if (request.resources.device == DeviceChoice::automatic) return set_up_gpu_if_faster(request);
  try {
    return set_up_gpu(request, std::nullopt);
  } catch (const Error& error) {
    throw GpuUnusable(error);
  }
}

}  // namespace keysieve
