#include "host/backend/cpu/shard_sizes.h"

#include <algorithm>
#include <cmath>

#include "host/backend/cpu/table_shard.h"
#include "host/runtime/cardinality.h"

namespace keysieve {
namespace {

// Above this load, probes for absent keys grow long fast.
constexpr double kMaxLoad = 0.77;
// Leaves room for an error in the estimate.
constexpr double kFinalLoad = 0.68;
// At the first load a shard calls for growth, and at the second it joins in.
constexpr double kGrowthLoad = 0.755;
constexpr double kEarlyLoad = 0.71;
// Bounds the memory that a wrong estimate wastes.
constexpr double kLargestStep = 4;

}  // namespace

ShardSizes::ShardSizes(const HashTableSpec& spec, size_t shards, unsigned threads,
                       size_t bucket_bytes)
    : estimated_records_(spec.estimated_records),
      bucket_bytes_(bucket_bytes),
      // Each thread may hold the old copy of a shard that it grows.
      max_bytes_(std::max(spec.max_bytes / (shards + threads), bucket_bytes)),
      shards_(shards) {
  const auto count = static_cast<double>(shards);
  const double requested =
      std::max(compute_bytes(static_cast<double>(spec.estimate_distinct_keys), kMaxLoad),
               count * static_cast<double>(bucket_bytes));
  // A table that will need the whole budget takes it at once, and never holds two copies.
  const bool takes_all = 1.5 * requested >= static_cast<double>(spec.max_bytes);
  if (takes_all) max_bytes_ = std::max(spec.max_bytes / shards, bucket_bytes);
  for (size_t i = 0; i < shards; ++i) {
    // Staggered over an octave, shards that double make the table as a whole grow smoothly.
    const double stagger = std::exp2(static_cast<double>(i * 13 % shards) / count);
    resize(shards_[i], takes_all ? static_cast<double>(max_bytes_) : requested / count * stagger);
  }
}

size_t ShardSizes::max_keys(size_t shard) const {
  return count_keys(shards_[shard].bytes, kMaxLoad);
}

bool ShardSizes::grow_if_needed(size_t shard, uint64_t distinct, size_t incoming,
                                size_t batch_records) {
  State& state = shards_[shard];
  const bool growing = distinct + incoming >= max_keys(shard) && state.bytes < max_bytes_;
  if (growing) grow(state, distinct, distinct + incoming);
  state.records += incoming;
  state.table_records += batch_records;
  return growing;
}

bool ShardSizes::grow_early_if_needed(size_t shard, uint64_t distinct) {
  State& state = shards_[shard];
  const bool growing = distinct > count_keys(state.bytes, kEarlyLoad) && state.bytes < max_bytes_;
  if (growing) grow(state, distinct, distinct);
  return growing;
}

bool ShardSizes::can_hold(uint64_t table_key_count) const {
  return table_key_count / shards_.size() < count_keys(max_bytes_, kMaxLoad);
}

bool ShardSizes::reserve(size_t shard, uint64_t table_key_count) {
  State& state = shards_[shard];
  const size_t old_bytes = state.bytes;
  const double key_count =
      static_cast<double>(table_key_count) / static_cast<double>(shards_.size());
  const double bytes =
      std::min(compute_bytes(key_count, kFinalLoad), static_cast<double>(max_bytes_));
  if (bytes <= static_cast<double>(old_bytes)) return false;
  const auto whole_bytes = static_cast<size_t>(bytes);
  resize(state,
         static_cast<double>(whole_bytes < kHugePageBytes ? whole_bytes
                                                          : round_up(whole_bytes, kHugePageBytes)));
  return state.bytes > old_bytes;
}

void ShardSizes::grow(State& state, uint64_t distinct, uint64_t available) const {
  double bytes = estimated_final_bytes(state, distinct);
  // Stops where steps of three would reach the final size.
  while (bytes > kLargestStep * state.ideal_bytes) bytes /= 3;
  resize(state, std::max(bytes, 2 * state.ideal_bytes));
  while (available >= count_keys(state.bytes, kMaxLoad) && state.bytes < max_bytes_)
    resize(state, state.ideal_bytes * 2);
}

size_t ShardSizes::count_keys(size_t bytes, double load) const {
  const size_t slots = bytes / bucket_bytes_ * kBucketSlots;
  return static_cast<size_t>(load * static_cast<double>(slots));
}

double ShardSizes::compute_bytes(double keys, double load) const {
  return keys / load / kBucketSlots * static_cast<double>(bucket_bytes_);
}

double ShardSizes::estimated_final_bytes(const State& state, uint64_t distinct) const {
  const uint64_t records = estimated_records_ ? estimated_records_() : 0;
  if (distinct == 0 || records <= state.table_records) return 0;
  const double scale = static_cast<double>(records) / static_cast<double>(state.table_records);
  const auto shard_records = static_cast<double>(state.records);
  const double keys = CardinalityModel({shard_records, static_cast<double>(distinct)})
                          .estimate_distinct(shard_records * scale);
  const auto bytes = static_cast<size_t>(compute_bytes(keys, kFinalLoad));
  return static_cast<double>(bytes < kHugePageBytes ? bytes : round_up(bytes, kHugePageBytes));
}

void ShardSizes::resize(State& state, double ideal_bytes) const {
  state.ideal_bytes = ideal_bytes;
  if (ideal_bytes >= static_cast<double>(max_bytes_)) {
    state.bytes = max_bytes_;
    state.growth_threshold = UINT64_MAX;
    return;
  }
  // A part of a huge page would be made of small ones, which are several times slower to touch.
  const auto bytes = static_cast<size_t>(ideal_bytes);
  state.bytes = bytes < kHugePageBytes ? bytes : round_down(bytes, kHugePageBytes);
  state.growth_threshold = count_keys(state.bytes, kGrowthLoad);
}

}  // namespace keysieve
