// How a job divides its memory. Every share is a worst case, so their sum bounds the peak.
#pragma once

#include "host/engine/batch.h"
#include "host/engine/device_choice.h"
#include "host/engine/read_limits.h"
#include "host/engine/tuning.h"

namespace keysieve {

inline constexpr size_t kMinMemoryWithGpu = kGiB;
inline constexpr size_t kCudaRuntimeBytes = 512 * kMiB;  // of host memory
// The GPU works on one of a thread's batches while the thread reads the other.
inline constexpr size_t kGpuBatchesPerThread = 2;

using MakeBatch = std::unique_ptr<Batch>(Backend&, HashKey);

template <class Kind>
std::unique_ptr<Batch> make_batch_of(Backend& backend, HashKey hash_key) {
  return std::make_unique<Kind>(backend, hash_key);
}

// What a format says about reading a job's input. The defaults are for keys that are at hand.
struct InputCosts {
  MakeBatch* make_batch = make_batch_of<Batch>;
  std::optional<uint64_t> estimated_bytes;  // once it is decompressed
  size_t copies = 2;                // how often a byte of text is held, from input to output
  size_t extra_bytes_per_byte = 0;  // of those copies, what the shortest records take too
  size_t extra_bytes_per_record = 0;
  size_t list_bytes = 0;  // for the names of its files
  bool can_cap_records = false;
  bool decompresses = false;
  bool has_several_files = false;
  // Of a format whose batches cannot be cut: the most records in one, what each thread holds
  // besides, and what the format's library takes.
  std::optional<size_t> whole_batch_records;
  size_t whole_batch_extra_bytes = 0;
  size_t library_bytes = 0;
  // Set for input that the GPU has been measured to take faster than the CPU. It reads a sample.
  std::function<Workload()> estimate_workload{};
  // Starts to read the first files into the page cache.
  std::function<void(const std::stop_token&)> prefetch{};
};

struct MemoryRequirements {
  InputCosts input;
  HashKey hash_key{};
  bool compresses_output = false;
  // Scratch space beyond what every job needs.
  size_t extra_bytes_per_record = 0;
  // A structure that cannot spill.
  uint64_t filter_bytes = 0;
  // Whether the GPU has been measured to win this job, so that DeviceChoice::automatic may take it.
  bool may_choose_gpu = false;
};

struct Plan {
  unsigned threads = 1;
  ReadLimits limits;
  size_t decoder_bytes = 0;       // of the file that is being read, with its queue
  size_t pinned_arena_bytes = 0;  // see PinnedMemory
  size_t spill_buffer_bytes = 0;
  size_t partitioning_bytes = 0;  // for partitions beside a full table
  size_t host_bytes = 0;          // left for the job in host memory
  size_t structure_bytes = 0;     // left for the backend's table or filter

  // The host memory that is free where there is no table.
  size_t spare_bytes() const { return partitioning_bytes + std::min(host_bytes, structure_bytes); }
};

// `device_bytes` is the GPU's free memory, if one is used.
Plan make_plan(const MemoryRequirements& requirements, unsigned threads, size_t memory,
               std::optional<size_t> device_bytes, const Tuning& tuning);

}  // namespace keysieve
