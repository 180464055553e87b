// One shard of the CPU's fingerprint table: buckets of a cache line, probed linearly.
#pragma once

#include <span>

#include "host/runtime/memory.h"
#include "host/runtime/pipeline.h"
#include "host/simd/instruction_set.h"
#include "kernels/aggregate.h"

namespace keysieve {

inline constexpr size_t kBucketSlots = 4;

// Slots fill from the front. A zero first half marks an empty one, which leaves the reserved bit of
// the second half free to say that the key has been met again.
struct alignas(64) Bucket {
  uint64_t firsts[kBucketSlots];
  uint64_t seconds[kBucketSlots];
};

// These lie in the cache line after their bucket, which costs no second address translation.
struct alignas(64) Payloads {
  uint64_t counts[kBucketSlots];
  uint64_t best_ranks[kBucketSlots];
};

inline Payloads* get_payloads(Bucket* bucket) { return reinterpret_cast<Payloads*>(bucket + 1); }

// Loops take this by value, so that their stores don't force it to be read again.
struct BucketArray {
  Bucket* start = nullptr;
  size_t count = 0;
  uint32_t stride = 1;  // 2 with payloads
  int shard_bits = 0;   // high bits of a fingerprint that have chosen the shard

  Bucket* bucket(size_t index) const { return start + index * stride; }
  // Keeps the order of fingerprints, so growing reads and writes memory in sequence.
  size_t home_index(uint64_t first) const { return scale_to((first | 1) << shard_bits, count); }
  Bucket* after(Bucket* one) const { return one + stride == bucket(count) ? start : one + stride; }
};

struct alignas(64) Shard {
  Pages pages;
  BucketArray buckets;
  size_t size = 0;
  size_t max_keys = 0;  // reached only by a shard that has its whole share of the budget
  uint64_t repeated = 0;
};

struct Probe {
  Bucket* bucket;
  uint32_t record;
  uint32_t shard;
};

struct ProbeBatch {
  TableOp op;
  bool has_aggregates;
  const Fingerprint* keys;
  uint64_t first_position;
  uint8_t* selection_mask;
  uint64_t* values;
};

// Runs the probes, which are in record order within each shard, and uses them up. Returns how many
// were deferred.
size_t run_probes(InstructionSet set, const ProbeBatch& batch, Shard* shards,
                  std::span<Probe> probes);

// Copies every key into an empty shard that has at least as many buckets.
void move_keys(BucketArray from, BucketArray to, Pipeline& pipeline);

}  // namespace keysieve
