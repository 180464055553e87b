// 2-bit counters: 00 absent, 01 once, 11 repeated. Low and high bits lie in separate words, so a
// mask updates many cells at once. The result does not depend on the order of updates.
#pragma once

#include "kernels/atomics.h"

namespace keysieve {

// Counts one occurrence in each cell of `mask`, for a caller that owns the words.
template <class Word>
KS_HD void count_cells(Word& low, Word& high, const Word& mask) {
  high = high | (low & mask);
  low = low | mask;
}

// The same while other threads update the words. For one cell, returns its old count: 0, 1 or 2.
template <class Word>
KS_HD uint32_t count_cells_atomically(Word* low, Word* high, Word mask) {
  const Word again = atomic_or(low, mask) & mask;
  if (again == 0) return 0;
  return (atomic_or(high, again) & again) == 0 ? 1 : 2;
}

// The array that has a cell for every 32-bit value.
struct CounterPair {
  uint32_t low;
  uint32_t high;
};
inline constexpr size_t kCounterArrayBytes = (size_t{1} << 27) * sizeof(CounterPair);

KS_HD uint32_t get_counter_pair(uint32_t value) { return value / 32; }
KS_HD uint32_t get_counter_bit(uint32_t value) { return uint32_t{1} << (value % 32); }

}  // namespace keysieve
