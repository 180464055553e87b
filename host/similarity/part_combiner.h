// Combines the MinHash values of a key's parts, so that each part counts by its weight and not by
// its length.
//
// Each value is taken from the part whose minimum is least after scaling by its number of distinct
// shingles. That is weighted MinHash in which a shingle weighs its part's weight divided by that
// number, so two keys need not have equally many parts.
#pragma once

#include <array>

#include "host/engine/text_part.h"
#include "kernels/minhash.h"

namespace keysieve {

using MinHashValues = std::array<uint32_t, kMinHashes>;

// From kMinHashes values. The relative standard deviation is at most 9%.
double estimate_distinct_shingles(const uint32_t* values);

class PartCombiner {
 public:
  // For each part in order. Returns the key's values after its last part, and else null. They last
  // as long as `values`, and until the next call.
  const uint32_t* add(const TextPart& part, const uint32_t* values, size_t token_count);

 private:
  bool begins_key_ = true;
  std::array<float, kMinHashes> scores_{};
  MinHashValues values_{};
};

}  // namespace keysieve
