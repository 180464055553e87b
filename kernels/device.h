// The thin layer that the GPU backend is written against. kernels/cuda/ implements it with CUDA,
// and the tests with a simulated device.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "kernels/device_error.h"
#include "kernels/launch/counter_kernels.h"
#include "kernels/launch/digest_kernels.h"
#include "kernels/launch/hash_kernels.h"
#include "kernels/launch/line_kernels.h"
#include "kernels/launch/offset_kernels.h"
#include "kernels/launch/region_kernels.h"
#include "kernels/launch/resident_kernels.h"
#include "kernels/launch/sorted_probe_kernels.h"
#include "kernels/launch/table_kernels.h"
#include "kernels/launch/token_kernels.h"

namespace keysieve {

using Kernel = std::variant<
    HashIntegers, HashShortKeys, HashLeaves, HashRoots, CountValues, UpdateTable<BatchRecords>,
    ReadRecordResults<BatchRecords>, UpdateTable<PartitionEntries<KeyEntry>>,
    ReadRecordResults<PartitionEntries<KeyEntry>>, UpdateTable<PartitionEntries<KeyPositionEntry>>,
    ReadRecordResults<PartitionEntries<KeyPositionEntry>>,
    UpdateTable<PartitionEntries<ScoredEntry>>, ReadRecordResults<PartitionEntries<ScoredEntry>>,
    CompeteByScore, RejectLowerRanks, FindDeferred, MoveSlots, ListKeys, CheckOffsets,
    NarrowOffsets, InsertKeys, QueryKeys, InsertRegions, QueryRegions, RestoreOrder, ListProbes,
    UniteTileTails, TestSortedProbes, InsertSortedProbes, ListLines, StoreKeys, InsertResidentKeys,
    ReadResidentResults, DigestKeys<Md5>, DigestKeys<Sha1>, DigestKeys<Sha256>, FindBoundaries,
    ListTokens, HashTokens, HashShingles, HashShortShingles, ComputeMinHashes>;

// A point in a stream's work. Waiting for an event that was never recorded waits for nothing.
class Event {
 public:
  virtual ~Event() = default;

  // Waits on the host for the work before the latest record().
  virtual void synchronize() = 0;
};

// Work runs in the order given, at any time up to the next synchronize(). Host memory that it
// names must stay untouched until then. One thread uses a stream at a time. Counts stay below 2^31.
class Stream {
 public:
  virtual ~Stream() = default;

  // Device memory for this stream's work alone. Neither call waits. Null when there is too little.
  virtual void* try_allocate(size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;

  virtual void upload(void* device, const void* host, size_t bytes) = 0;
  virtual void download(void* host, const void* device, size_t bytes) = 0;
  virtual void copy(void* device_target, const void* device_source, size_t bytes) = 0;
  virtual void fill(void* device, size_t bytes, uint8_t value) = 0;
  void zero(void* device, size_t bytes) { fill(device, bytes, 0); }
  virtual void launch(size_t threads, const Kernel& kernel) = 0;

  virtual void exclusive_sum(const uint32_t* in, uint32_t* out, size_t count) = 0;
  // Stable. Keys are below 2^key_bits.
  virtual void sort_pairs(const uint32_t* keys, const uint64_t* values, uint32_t* sorted_keys,
                          uint64_t* sorted_values, size_t count, int key_bits) = 0;
  // out[i] is the union of the masks before i in its run of equal keys.
  virtual void exclusive_union_by_key(const uint32_t* keys, const Block* masks, Block* out,
                                      size_t count) = 0;
  // Fills the tiles with the hashes of one visit. Those of one region and tile come in any order.
  virtual void group_by_region(BatchKeys keys, size_t count, uint32_t visit, RegionTiles out) = 0;

  virtual void record(Event& event) = 0;
  // Later work waits for the event's latest record(), as of this call.
  virtual void wait_for(const Event& event) = 0;
  virtual void synchronize() = 0;
};

// Any thread may call. Failures throw DeviceError.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual size_t total_bytes() const = 0;
  virtual size_t l2_cache_bytes() const = 0;
  virtual size_t free_bytes() = 0;
  // Waits for all streams.
  virtual void synchronize() = 0;

  // Null when the device is out of memory. No pending work may name memory that is released.
  virtual void* try_allocate(size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual void* allocate_pinned(size_t bytes) = 0;
  virtual void release_pinned(void* memory) noexcept = 0;
  // Pins whole pages that the caller has mapped. If that fails, copies from them are only slower.
  virtual bool try_pin(void* memory, size_t bytes) = 0;
  virtual void unpin(void* memory) noexcept = 0;

  // For memory and streams that a program brings. They are a cudaStream_t and a cudaEvent_t.
  virtual bool holds(const void* memory) = 0;
  virtual void await_foreign(void* stream) = 0;
  virtual void await_foreign_event(void* event) = 0;

  // A stream finishes its work before it is destroyed.
  virtual std::unique_ptr<Stream> make_stream() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;

  // A bit for each KernelGroup that has passed its known-answer test on this device.
  std::atomic<uint32_t> verified_kernel_groups{0};
};

// Whether the machine has an NVIDIA driver's device file. It does not start CUDA.
bool may_have_gpu();

// Starts CUDA on a GPU, or throws an Error that says why it is not usable.
std::shared_ptr<Device> open_cuda_device(int ordinal);

}  // namespace keysieve
