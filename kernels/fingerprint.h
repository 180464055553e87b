// A key's 128-bit identity. Saved filters and shard assignment depend on every constant here.
#pragma once

#include "kernels/portable.h"

namespace keysieve {

struct HashKey {
  uint64_t k0;
  uint64_t k1;

  bool operator==(const HashKey&) const = default;
};

struct alignas(16) Fingerprint {
  uint64_t first;
  uint64_t second;
};

inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

// The SplitMix64 finaliser: a bijection in which each input bit reaches every output bit.
KS_HD uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

KS_HD HashKey hash_key_from_seed(uint64_t seed) {
  return {mix(seed + kGoldenRatio), mix(seed + 2 * kGoldenRatio)};
}

// `first` is a bijection of the value. Tables overwrite bit 0 of each half, so bit 1 of `second`
// repeats bit 0 of `first`, and integers never collide.
KS_HD Fingerprint fingerprint_integer(HashKey key, uint64_t value) {
  const uint64_t first = mix((value ^ key.k0) * kGoldenRatio + key.k1);
  return {first, (mix(first ^ key.k0) & ~uint64_t{2}) | ((first & 1) << 1)};
}

// Mixes both halves, where each of a filter's visits uses one, so a part's keys fill a whole
// filter.
KS_HD uint32_t get_part(Fingerprint fingerprint, uint32_t parts) {
  return static_cast<uint32_t>(scale_to(mix(mix(fingerprint.first) ^ fingerprint.second), parts));
}

// The form that tables store: neither half is zero, which marks an empty slot.
KS_HD Fingerprint stored_form(Fingerprint fingerprint) {
  return {fingerprint.first | 1, fingerprint.second | 1};
}

}  // namespace keysieve
