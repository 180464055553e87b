// Merges staged keys and runs, a range of fingerprints at a time, in the cache.
#pragma once

#include "host/seen/run_reader.h"
#include "host/seen/staging.h"

namespace keysieve {

struct MergeSources {
  // Each seen-set's runs, oldest first. Within a set a key's newest entry counts, and among sets
  // its latest date.
  std::vector<std::vector<OpenRun>> sets{1};
  Memtables staged{};  // newer than the first set's runs
  Date staged_date = kNoDate;
  bool may_overlap = false;
  // Keys with no later date are left out. Without it removals stay, to hide what older runs have.
  std::optional<Date> cutoff{};

  // What a run of them all would have, if none were left out.
  RunName bounds() const;
};

struct DatedKey {
  uint64_t first;
  uint64_t second;
  Date date;
  uint32_t set;
  uint32_t age;  // among the set's sources, from the oldest
};

// One thread's. Key is Fingerprint, for sources that have one date and do not overlap, or DatedKey.
template <class Key>
class KeyMerger {
 public:
  // Calls visit() with the sorted keys whose first half is from `min_value` to `max_value`, some at
  // a time.
  void merge(const MergeSources& sources, uint64_t min_value, uint64_t max_value,
             const std::function<void(std::span<const Key>)>& visit);

 private:
  void collect(const MergeSources& sources, uint64_t min_value, uint64_t max_value);
  std::span<Key> sort(uint64_t min_value, uint64_t max_value);

  RunReader reader_;
  size_t count_ = 0;
  std::pmr::vector<Key> collected_{buffer_memory()};
  Scratch<uint32_t> slot_ends_;
  Scratch<Key> sorted_;
};

// The least and the greatest first half in one of so many equal ranges.
inline std::pair<uint64_t, uint64_t> get_share(uint64_t min_value, uint64_t max_value,
                                               uint64_t index, uint64_t count) {
  const __uint128_t width = __uint128_t{max_value - min_value} + 1;
  return {min_value + static_cast<uint64_t>(width * index / count),
          min_value + static_cast<uint64_t>(width * (index + 1) / count - 1)};
}

}  // namespace keysieve
