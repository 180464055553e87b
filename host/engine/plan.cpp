#include "host/engine/plan.h"

#include <fmt/format.h>

#include <bit>

#include "host/io/frame_cutter.h"
#include "host/runtime/text.h"
#include "host/runtime/thread_pool.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

constexpr size_t kProgramBytes = 10 * kMiB;
constexpr size_t kThreadBytes = 256 * kKiB;

constexpr size_t kHostBytesPerRecord = 64;
// More for each different key, of which a block can have only one in two bytes.
constexpr size_t kBytesPerPartitionedKey = 32;
// Blocks of shorter records are smaller, if a batch's records are capped.
constexpr size_t kUsualRecordBytes = 32;
constexpr size_t kDeviceBytesPerRecord = 80;
constexpr size_t kDeviceBytesPerThread = 64 * kMiB;

constexpr size_t kMinBlock = 16 * kKiB;
constexpr size_t kCpuBlock = 512 * kKiB;
constexpr size_t kGpuBlock = 4 * kMiB;
constexpr size_t kMinWholeBatchBytes = 8 * kMiB;

size_t minus(size_t a, size_t b) { return a - std::min(a, b); }

// Compressing the output holds a byte as it goes into a frame, and as it comes out.
size_t copies_of_input(const MemoryRequirements& requirements) {
  return std::max<size_t>(requirements.input.copies, requirements.compresses_output ? 4 : 0);
}

size_t bytes_per_record(const MemoryRequirements& requirements) {
  return kHostBytesPerRecord + requirements.extra_bytes_per_record +
         requirements.input.extra_bytes_per_record;
}

// Counting each block's records costs a little, so it is done only for much larger blocks. Returns
// whether it is.
bool cap_records(const MemoryRequirements& requirements, size_t requested_block, size_t available,
                 size_t batch_count, Plan& plan) {
  // A batch may begin with a record of up to a block, and is copied as its buffers grow.
  const size_t per_byte = 2 * copies_of_input(requirements) + 2;
  const size_t per_record = bytes_per_record(requirements) + kBytesPerPartitionedKey;
  const size_t shared_records = available / 4 / per_record;
  const size_t each = available / 4 * 3 / batch_count;
  const size_t block = round_down(std::min({requested_block, shared_records,
                                            each / (per_byte + per_record / kUsualRecordBytes)}),
                                  kPageBytes);
  if (block < 2 * plan.limits.block_bytes) return false;
  plan.limits.block_bytes = block;
  plan.limits.batch_records = (each - block * per_byte) / per_record;
  plan.limits.dense_records = shared_records;
  return true;
}

// Sets the threads and the block size, and returns the bytes that they take.
size_t plan_threads(const MemoryRequirements& requirements, size_t max_threads, size_t memory,
                    std::optional<size_t> device_bytes, Plan& plan) {
  // A block of empty lines has a record in every byte.
  const size_t per_byte = bytes_per_record(requirements) + requirements.input.extra_bytes_per_byte;
  const size_t fixed =
      kThreadBytes + (requirements.compresses_output ? kCompressorBytes + 3 * kFrameBytes : 0);
  size_t share = memory / (requirements.compresses_output ? 4 : 7);
  // A GPU needs large batches, and keeps no table here.
  if (device_bytes && !requirements.input.decompresses) share = memory / 3;
  size_t threads = std::min(max_threads, share / (fixed + kMinBlock * per_byte));
  if (const std::optional<uint64_t> bytes = requirements.input.estimated_bytes)
    threads = std::min(threads, *bytes / (128 * kKiB) + 1);
  if (device_bytes)
    threads =
        std::min({threads, size_t{kMaxGpuThreads}, *device_bytes / 16 / kDeviceBytesPerThread});
  threads = std::max<size_t>(threads, 1);

  plan.threads = static_cast<unsigned>(threads);
  plan.limits.block_bytes = kMinBlock;
  if (requirements.input.copies == 0) return threads * fixed;

  // More threads at work have more ordered sections, and need larger batches to make each worth
  // taking.
  size_t requested = kCpuBlock * (1 + std::min<size_t>(threads, processors()) / 8);
  const size_t batch_count = threads * (device_bytes ? kGpuBatchesPerThread : 1);
  if (device_bytes)
    requested = std::min(kGpuBlock, *device_bytes / 4 / batch_count / kDeviceBytesPerRecord);
  const size_t available = minus(share, threads * fixed);
  const size_t block = std::min(requested, available / batch_count / per_byte);
  plan.limits.block_bytes = std::max(round_down(block, kPageBytes), kMinBlock);
  if (requirements.input.can_cap_records &&
      cap_records(requirements, requested, available, batch_count, plan))
    return share;
  return threads * fixed + batch_count * plan.limits.block_bytes * per_byte;
}

// The arena is sized before the GPU's memory is known, so the plan gives it its largest size.
size_t plan_pinned_arena(const InputCosts& input, size_t own_memory, Plan& plan) {
  if (!input.can_cap_records || !input.estimated_bytes) return 0;
  const size_t max_bytes = std::min(own_memory / 64, 512 * kMiB);
  const size_t block = plan.limits.block_bytes;
  // A block, a copy for keys that are not whole lines, and a quarter more for offsets and results.
  const size_t batch_bytes =
      (block + compute_headroom(block) + (input.copies > 2 ? block : 0)) / 4 * 5 + kPageBytes;
  const size_t batch_count =
      std::min<uint64_t>(plan.threads * kGpuBatchesPerThread, *input.estimated_bytes / block + 1);
  plan.pinned_arena_bytes = Pages::whole(std::min(batch_count * batch_bytes, max_bytes));
  return max_bytes;
}

size_t plan_decoding(const MemoryRequirements& requirements, size_t memory, size_t own_memory,
                     Plan& plan) {
  ReadLimits& limits = plan.limits;
  limits.largest_window = std::clamp(std::bit_floor(memory / 8), kLargestWindowAhead, 2 * kGiB);
  if (!requirements.input.decompresses) return 0;
  constexpr size_t kDecoderBytes = kMiB;
  if (requirements.input.has_several_files) {
    limits.files_ahead = std::min<size_t>(size_t{2} * (plan.threads - 1),
                                          own_memory / 32 / (kLargestWindowAhead + kDecoderBytes));
    limits.bytes_ahead = std::min(own_memory / 16, limits.files_ahead * 64 * kMiB);
  }
  plan.decoder_bytes = limits.largest_window + kDecoderBytes + limits.bytes_ahead;
  return plan.decoder_bytes + limits.files_ahead * (kLargestWindowAhead + kDecoderBytes);
}

size_t plan_long_records(const MemoryRequirements& requirements, size_t memory,
                         std::optional<size_t> device_bytes, Plan& plan) {
  const size_t copies = copies_of_input(requirements);
  if (copies == 0) return 0;
  plan.limits.memory_per_record_byte = 8 * copies;
  size_t longest = std::min(kLongestRecord, memory / plan.limits.memory_per_record_byte);
  if (device_bytes) longest = std::min(longest, std::max(*device_bytes / 6, kMiB));
  plan.limits.longest_record = longest;
  return copies * longest;
}

size_t plan_whole_batches(const MemoryRequirements& requirements, size_t memory, Plan& plan) {
  if (!requirements.input.whole_batch_records) return 0;
  const size_t per_record = bytes_per_record(requirements) + kBytesPerPartitionedKey;
  // A table can spill, so under a low cap the batches come first.
  const size_t requested =
      *requirements.input.whole_batch_records * per_record * 2 + 4 * kMinWholeBatchBytes;
  const size_t share = std::max(
      memory / 2, std::min({requested, memory / 4 * 3, minus(memory, kMinWholeBatchBytes)}));
  ReadLimits& limits = plan.limits;
  const size_t extra = std::min(requirements.input.whole_batch_extra_bytes, share / 4 * 3);
  limits.whole_batch_records =
      std::min(*requirements.input.whole_batch_records, (share / 4 * 3 - extra) / per_record);
  const size_t scratch = limits.whole_batch_records * per_record + extra;
  plan.threads = static_cast<unsigned>(
      std::clamp<size_t>(share / 3 * 2 / (scratch + kMinWholeBatchBytes), 1, plan.threads));
  const size_t left = share - plan.threads * scratch;
  limits.whole_batch_bytes = left / 2 / plan.threads;
  limits.reserve_bytes = left / 2;
  return share;
}

}  // namespace

Plan make_plan(const MemoryRequirements& requirements, unsigned threads, size_t memory,
               std::optional<size_t> device_bytes, const Tuning& tuning) {
  Plan plan;
  // The limits on input are shares of the whole cap, and what only adds speed of the rest.
  const size_t cuda_bytes = device_bytes ? kCudaRuntimeBytes : 0;
  const size_t own_memory = minus(memory, cuda_bytes);
  size_t used = kProgramBytes + cuda_bytes;
  used += plan_threads(requirements, threads, own_memory, device_bytes, plan);
  if (tuning.block_bytes != 0) {
    plan.limits.block_bytes = tuning.block_bytes;
    plan.limits.batch_records = tuning.batch_records;
    plan.limits.dense_records = 4 * tuning.batch_records;
    plan.threads = threads;
  }
  if (device_bytes) used += plan_pinned_arena(requirements.input, own_memory, plan);
  used += plan_decoding(requirements, memory, own_memory, plan);
  used += plan_long_records(requirements, memory, device_bytes, plan);
  used += requirements.input.list_bytes + requirements.input.library_bytes;
  plan.limits.header_bytes = memory / kMemoryPerHeaderByte;
  used += plan.limits.header_bytes;
  plan.spill_buffer_bytes = std::min(std::bit_floor(own_memory / 2048), 512 * kKiB);
  plan.partitioning_bytes = std::min(own_memory / 32, 512 * kMiB);
  used += 16 * plan.spill_buffer_bytes + plan.partitioning_bytes;
  used += plan_whole_batches(requirements, minus(memory, used), plan);

  plan.host_bytes = minus(memory, used);
  plan.structure_bytes = device_bytes ? *device_bytes / 8 * 5 : plan.host_bytes;
  if (tuning.structure_bytes != 0) {
    plan.structure_bytes = tuning.structure_bytes;
    plan.partitioning_bytes = std::min(plan.partitioning_bytes, tuning.structure_bytes);
  }
  return plan;
}

}  // namespace keysieve
