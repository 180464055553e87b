// Kernels that count distinct and repeated keys.
#pragma once

#include "kernels/counters.h"
#include "kernels/keys.h"

namespace keysieve {

// Totals are spread over stripes, so that warps don't all queue at one address.
struct alignas(32) TotalsStripe {
  uint64_t distinct;
  uint64_t repeated;
};
inline constexpr size_t kTotalsStripes = 256;

// Notes a record whose key had `earlier` records before it.
KS_HD void note_record(TotalsStripe* totals, size_t thread, uint64_t earlier) {
  TotalsStripe& stripe = totals[thread / 32 % kTotalsStripes];
  if (earlier == 0) count_thread(&stripe.distinct);
  if (earlier == 1) count_thread(&stripe.repeated);
}

// A thread a key.
struct CountValues {
  IntegerKeys keys;
  CounterPair* pairs;
  TotalsStripe* totals;

  KS_HD void operator()(size_t i) const {
    const auto value = static_cast<uint32_t>(keys[i]);
    CounterPair& pair = pairs[get_counter_pair(value)];
    note_record(totals, i, count_cells_atomically(&pair.low, &pair.high, get_counter_bit(value)));
  }
};

}  // namespace keysieve
