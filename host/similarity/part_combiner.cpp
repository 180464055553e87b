#include "host/similarity/part_combiner.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace keysieve {
namespace {

// A shorter message, such as "yes", matches only one at the same position of another chat.
constexpr size_t kMinMovableMessageTokens = 24;

}  // namespace

// The least of n uniform values in [0, 1) has the mean 1 / (n + 1).
double estimate_distinct_shingles(const uint32_t* values) {
  const uint64_t sum = std::accumulate(values, values + kMinHashes, uint64_t{1});
  return std::max(0x1p32 * kMinHashes / static_cast<double>(sum) - 1, 1.0);
}

const uint32_t* PartCombiner::add(const TextPart& part, const uint32_t* values,
                                  size_t token_count) {
  const bool has_position = part.message_number != 0 && token_count < kMinMovableMessageTokens;
  const uint32_t salt =
      part.field_salt ^ (has_position ? static_cast<uint32_t>(mix(part.message_number) >> 32) : 0);
  const bool begins_key = std::exchange(begins_key_, part.ends_key);
  if (begins_key && part.ends_key && salt == 0) return values;
  if (part.is_concatenation) {
    for (size_t i = 1; i < kMinHashes; i += 2) values_[i] = values[i];
    return values_.data();
  }
  if (begins_key) scores_.fill(std::numeric_limits<float>::infinity());

  // Equal texts in different fields compete with different hash functions.
  MinHashValues rotated;
  std::rotate_copy(values, values + salt % kMinHashes, values + kMinHashes, rotated.begin());
  const float scale = static_cast<float>(estimate_distinct_shingles(values)) / part.weight;
  for (size_t i = 0; i < kMinHashes; ++i) {
    // u / (1 - u / 2) approximates the exponential variate -log(1 - u), and rounds alike on every
    // processor, with or without fused multiply-add.
    const float uniform = static_cast<float>(static_cast<int32_t>(rotated[i] >> 1)) * 0x1p-31F;
    const float score = scale * uniform / (1 - uniform / 2);
    values_[i] = score < scores_[i] ? rotated[i] ^ salt : values_[i];
    scores_[i] = std::min(scores_[i], score);
  }
  return part.ends_key ? values_.data() : nullptr;
}

}  // namespace keysieve
