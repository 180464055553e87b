// Moving a shard's keys into a larger one, with the help of threads that wait for it.
#include <algorithm>
#include <vector>

#include "host/backend/cpu/table_shard.h"

namespace keysieve {
namespace {

// Slots are numbered through the whole shard.
struct IndexRange {
  size_t first;
  size_t last;
};

// Moves keys that have a place among some new buckets, and calls leave(slot) for the others.
// `filled` counts each new bucket's keys: reading the buckets would wait on the stores just made.
template <class Leave>
void move_slots(const BucketArray from, IndexRange slots, const BucketArray to, IndexRange buckets,
                uint8_t* filled, Leave leave) {
  constexpr size_t kRun = 256;
  const auto in_range = [=](size_t bucket) {
    return bucket - buckets.first < buckets.last - buckets.first;
  };
  for (size_t start = slots.first; start < slots.last; start += kRun) {
    // Listing the keys first avoids a hard branch on each slot.
    size_t held[kRun];
    size_t count = 0;
    for (size_t at = start; at < std::min(start + kRun, slots.last); ++at) {
      held[count] = at;
      count += from.bucket(at / kBucketSlots)->firsts[at % kBucketSlots] & 1;
    }
    for (size_t i = 0; i < count; ++i) {
      Bucket* old = from.bucket(held[i] / kBucketSlots);
      const size_t slot = held[i] % kBucketSlots;
      size_t index = to.home_index(old->firsts[slot]);
      while (in_range(index) && filled[index] == kBucketSlots)
        index = index + 1 == to.count ? 0 : index + 1;
      if (!in_range(index)) {
        leave(held[i]);
        continue;
      }
      Bucket* bucket = to.bucket(index);
      const size_t free = filled[index]++;
      bucket->firsts[free] = old->firsts[slot];
      bucket->seconds[free] = old->seconds[slot];
      if (to.stride == 1) continue;
      get_payloads(bucket)->counts[free] = get_payloads(old)->counts[slot];
      get_payloads(bucket)->best_ranks[free] = get_payloads(old)->best_ranks[slot];
    }
  }
}

}  // namespace

void move_keys(BucketArray from, BucketArray to, Pipeline& pipeline) {
  // A chunk is one huge page of the new shard, so that threads also share the page faults.
  const size_t chunk_buckets = kHugePageBytes / sizeof(Bucket) / to.stride;
  const size_t chunks = std::max<size_t>(to.count / chunk_buckets, 1);
  const auto new_bucket = [&](size_t chunk) {
    return chunk == chunks ? to.count : chunk * chunk_buckets;
  };
  const auto old_slot = [&](size_t chunk) {
    return static_cast<size_t>(__uint128_t{new_bucket(chunk)} * from.count / to.count) *
           kBucketSlots;
  };
  const Pages filled(to.count, Pages::Size::small);
  // The few keys at a chunk's ends that belong to a neighbour are moved afterwards.
  std::vector<std::vector<size_t>> strays(chunks);
  pipeline.parallel_for(chunks, [&](size_t chunk) {
    const IndexRange buckets{new_bucket(chunk), new_bucket(chunk + 1)};
    touch_pages(filled.data() + buckets.first, filled.data() + buckets.last);
    move_slots(from, {old_slot(chunk), old_slot(chunk + 1)}, to, buckets, filled.data(),
               [&](size_t slot) { strays[chunk].push_back(slot); });
  });
  for (const std::vector<size_t>& slots : strays) {
    for (const size_t slot : slots)
      move_slots(from, {slot, slot + 1}, to, {0, to.count}, filled.data(), [](size_t) {});
  }
}

}  // namespace keysieve
