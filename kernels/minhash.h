// MinHash. Two texts have the same least value under a hash as often as their sets of shingles
// overlap.
#pragma once

#include "kernels/tokens.h"

namespace keysieve {

inline constexpr uint32_t kMinHashes = 128;
inline constexpr uint32_t kNoMinimum = ~uint32_t{0};

// The result for a batch of keys.
struct MinHashes {
  const uint32_t* values;       // kMinHashes for each key
  const uint32_t* first_token;  // of each key, and one more
};

KS_HD uint32_t compute_multiplier(HashKey key, uint32_t hash) {
  return static_cast<uint32_t>(mix(key.k0 + (hash + 1) * kGoldenRatio) >> 32) | 1;
}

// Each group of hashes takes 32 bits of a shingle, and any two groups tell all but a bit of it.
// With the same bits for all, a billion short texts would meet by chance.
inline constexpr uint32_t kHashGroups = 4;
inline constexpr uint32_t kGroupHashes = kMinHashes / kHashGroups;

KS_HD uint32_t get_part(uint32_t group, uint64_t shingle) {
  const auto low = static_cast<uint32_t>(shingle);
  const auto high = static_cast<uint32_t>(shingle >> 32);
  return group == 0 ? low : group == 1 ? high : group == 2 ? low + high : low - 2 * high;
}

// Value is uint32_t, or a vector with a hash in each lane.
template <class Value>
KS_HD Value update_minimum(const Value& min_value, const Value& multiplier, uint32_t part) {
  return smaller(min_value, multiplier * Value(part));
}

}  // namespace keysieve
