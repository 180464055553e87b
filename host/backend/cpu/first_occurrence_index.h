// Finds, for each of a few thousand entries, the first that has its key.
#pragma once

#include <bit>
#include <span>

#include "host/runtime/memory.h"
#include "host/runtime/steps.h"
#include "kernels/entries.h"

namespace keysieve {

// Entries write their index into a slot, the first one last, and then look at who holds it. Those
// that find another key go on to the next round. So nothing probes, nothing branches on the keys,
// and the slots are never cleared.
class FirstOccurrenceIndex {
 public:
  template <class Entry>
  const uint32_t* find(std::span<const Entry> entries) {
    top_entries_.reserve(entries.size());
    const uint32_t* left = left_.reserve(entries.size());
    size_t count = round(entries.data(), entries.size(), kFirstStep, [](size_t i) { return i; });
    for (uint64_t step = kFirstStep + 1; count > 0; ++step)
      count = round(entries.data(), count, step, [=](size_t i) { return left[i]; });
    return top_entries_.data();
  }

 private:
  static constexpr uint64_t kFirstStep = 2000;  // apart from those that made the part
  static constexpr size_t kMaxSlots = size_t{1} << 20;

  // Returns how many are left.
  template <class Entry, class IndexOf>
  size_t round(const Entry* entries, size_t count, uint64_t step, IndexOf get_index) {
    const size_t slot_count = std::min(std::bit_ceil(3 * count + 2), kMaxSlots);
    const int shift = 64 - std::countr_zero(slot_count);
    const PartitionHash spread(step);
    uint32_t* slots = slots_.reserve(slot_count);
    uint32_t* top_entries = top_entries_.data();
    uint32_t* left = left_.data();
    const auto get_home = [=](size_t i) { return spread(entries[get_index(i)]) >> shift; };
    in_steps(
        count, [=](size_t i) { return get_home(count - 1 - i); },
        [=](size_t i, size_t home) {
          slots[home] = static_cast<uint32_t>(get_index(count - 1 - i));
        });
    size_t still = 0;
    in_steps(
        count,
        [=](size_t i) {
          const uint32_t holder = slots[get_home(i)];
          top_entries[get_index(i)] = holder;
          return have_same_key(entries[holder], entries[get_index(i)]) ? size_t{0} : 1;
        },
        [&](size_t i, size_t is_left) {
          left[still] = static_cast<uint32_t>(get_index(i));
          still += is_left;
        });
    return still;
  }

  Scratch<uint32_t> top_entries_, left_, slots_;
};

}  // namespace keysieve
