// The rule that decides near-duplicates. Each band's bucket stores its first few kept items. An
// item is removed if its signature agrees enough with one that its buckets store.
//
// Removed items are not inserted, so an index of the kept ones gives what one long run gives.
#pragma once

#include "host/similarity/near_store.h"

namespace keysieve {

inline constexpr size_t kBucketItems = 4;

class BandBuckets {
 public:
  struct Options {
    bool is_join = false;       // only known items enter buckets
    bool is_reordered = false;  // items are not decided in the order of their numbers
  };

  BandBuckets(Engine& engine, NearStore& store, uint64_t bucket_count, Options options);

  // `buckets` has the item's bucket for some of its band keys, or kNoPosition if no other item has
  // that key. The first call starts to fetch what the second reads, and any thread may make it.
  void prefetch(uint64_t item, std::span<const uint64_t> buckets) const;
  // For one item at a time, in the order of precedence.
  void decide_item(uint64_t item, std::span<const uint64_t> buckets);

 private:
  // For each item, a number above zero that rises with the order of deciding. Zeros follow.
  using Bucket = std::array<uint64_t, kBucketItems>;

  std::optional<ItemState> find_match(uint64_t item, std::span<const Bucket* const> buckets) const;

  uint64_t make_entry(uint64_t item);
  uint64_t get_item(uint64_t entry) const;

  NearStore& store_;
  Options options_;
  SpillArray entry_items_;  // if items are reordered
  uint64_t entry_count_ = 0;
  SpillArray buckets_;
  std::vector<Bucket> loaded_;
};

}  // namespace keysieve
