// Writes the most frequent keys, with their counts.
#pragma once

#include "host/engine/batch.h"

namespace keysieve {

inline constexpr std::string_view kCountName = "count";

struct TopKEntry {
  Aggregate tally;
  uint64_t offset = 0;  // of its output row, among those that the writer has collected
  uint64_t size = 0;

  uint64_t position() const { return get_position(Prefer::first, tally.best); }
  static bool ranks_higher(const TopKEntry& a, const TopKEntry& b) {
    return a.tally.is_greater(b.tally);
  }
};

// Of the top entries that are sorted by position, those that first appear in a range of positions.
inline std::span<TopKEntry> among(std::span<TopKEntry> top_entries, uint64_t begin, uint64_t end) {
  return {std::ranges::lower_bound(top_entries, begin, {}, &TopKEntry::position),
          std::ranges::lower_bound(top_entries, end, {}, &TopKEntry::position)};
}

class TopKWriter {
 public:
  virtual ~TopKWriter() = default;

  // For each batch of the scan, with a selection flag for each key or none. No top key's first
  // record has kNo.
  virtual void note(Batch& batch, SelectionMask is_first) = 0;
  // Fetches the spellings of the top keys, which are sorted by position.
  virtual void collect(std::span<TopKEntry> top_entries) = 0;
  // Writes them in their new order.
  virtual void prepare(std::span<const TopKEntry> top_entries) = 0;
  virtual void commit() = 0;
};

}  // namespace keysieve
