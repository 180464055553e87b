// A 2-bit counter filter of band keys. Most occur once, and it drops those before they are grouped.
#pragma once

#include "host/runtime/memory.h"
#include "host/similarity/signature.h"
#include "kernels/counters.h"

namespace keysieve {

// Threads may call it concurrently.
class BandPrefilter {
 public:
  // Lets about 2% of the single keys pass.
  static constexpr size_t kBytesPerKey = 2;

  explicit BandPrefilter(size_t bytes)
      : size_(bytes / sizeof(CounterPair) + 1),
        pairs_(size_ * sizeof(CounterPair), Pages::Size::huge) {}

  void prefetch(uint64_t key) const { __builtin_prefetch(&get_pair(key)); }

  // For a key that others may share. One atomic update sets all its bits, so of two equal keys the
  // later always finds them set.
  void add(uint64_t key) {
    const uint32_t mask = get_mask(key);
    CounterPair& pair = get_pair(key);
    if ((atomic_or(&pair.low, mask) & mask) == mask) atomic_or(&pair.high, mask);
  }
  // For a join: first the keys that may be found, and in a later pass those that look for them.
  void add_target(uint64_t key) { atomic_or(&get_pair(key).low, get_mask(key)); }
  void add_probe(uint64_t key) {
    const uint32_t mask = get_mask(key);
    CounterPair& pair = get_pair(key);
    if ((pair.low & mask) == mask) atomic_or(&pair.high, mask);
  }

  // In a later pass.
  bool may_be_shared(uint64_t key) const { return (~get_pair(key).high & get_mask(key)) == 0; }

 private:
  CounterPair& get_pair(uint64_t key) const {
    return pairs_.data<CounterPair>()[scale_to(key << (64 - Bands::kKeyBits), size_)];
  }
  static uint32_t get_mask(uint64_t key) {
    return 1U << key % 32 | 1U << (key >> 5) % 32 | 1U << (key >> 10) % 32;
  }

  size_t size_;
  Pages pairs_;
};

}  // namespace keysieve
