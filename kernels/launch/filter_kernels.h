// Kernels over a Bloom or counter filter.
#pragma once

#include "kernels/counters.h"
#include "kernels/filter.h"
#include "kernels/launch/batch_keys.h"

namespace keysieve {

// A filter's shape with its divisions done, which a GPU has no instruction for.
struct ProbePlan {
  explicit ProbePlan(FilterShape shape)
      : blocks(shape.blocks), planes(shape.planes()), probe_count(shape.probe_count()) {
    for (uint32_t visit = 0; visit < probe_count; ++visit)
      packed_bits |= shape.count_probe_bits(visit) << (8 * visit);
  }

  KS_HD uint32_t bits(uint32_t visit) const { return packed_bits >> (8 * visit) & 0xff; }
  KS_HD BlockProbe visit(Fingerprint key, uint32_t number) const {
    return get_block_probe(key, blocks, number, bits(number));
  }

  uint64_t blocks;
  uint32_t planes;
  uint32_t probe_count;
  uint32_t packed_bits = 0;
};

KS_HD Block get_probe_mask(const BlockProbe& visit) {
  Block mask{};
  KS_UNROLL
  for (uint32_t word = 0; word < kBlockWords; ++word) mask.words[word] = get_probe_bit(visit, word);
  return mask;
}

struct BlockUnion {
  KS_HD Block operator()(const Block& a, const Block& b) const {
    Block both{};
    KS_UNROLL
    for (uint32_t word = 0; word < kBlockWords; ++word) {
      both.words[word] = a.words[word] | b.words[word];
    }
    return both;
  }
};

// A copy of the block is two wide loads, where a reference would be eight.
KS_HD bool covers(Block block, const Block& mask) {
  uint32_t lacking = 0;
  KS_UNROLL
  for (uint32_t word = 0; word < kBlockWords; ++word) {
    lacking |= mask.words[word] & ~block.words[word];
  }
  return lacking == 0;
}

// Four threads update a block, two words each, so that their atomics are one request to the cache.
inline constexpr uint32_t kBlockPairs = kBlockWords / 2;

struct FilterView {
  Block* blocks;
  ProbePlan plan;

  KS_HD Block* get_planes(const BlockProbe& visit) const {
    return blocks + size_t{visit.block} * plan.planes;
  }

  KS_HD void insert(const BlockProbe& visit, uint32_t pair) const {
    const uint64_t mask =
        get_probe_bit(visit, 2 * pair) | uint64_t{get_probe_bit(visit, 2 * pair + 1)} << 32;
    if (mask == 0) return;
    uint64_t* low = reinterpret_cast<uint64_t*>(get_planes(visit)) + pair;
    if (plan.planes == 2) {
      count_cells_atomically(low, low + kBlockPairs, mask);
    } else {
      atomic_or(low, mask);
    }
  }

  // The least count among the visit's cells, up to `max_value`.
  KS_HD uint8_t count(const BlockProbe& visit, uint32_t max_value) const {
    const Block mask = get_probe_mask(visit);
    while (max_value > 0 && !covers(get_planes(visit)[max_value - 1], mask)) --max_value;
    return static_cast<uint8_t>(max_value);
  }
};

// A thread a record, in whole groups of kBlockPairs. Each hashes its own key, and the group then
// inserts its keys one after another.
struct InsertKeys {
  BatchKeys keys;
  size_t records;
  FilterView filter;

  size_t threads() const { return (records + kBlockPairs - 1) / kBlockPairs * kBlockPairs; }

  KS_HD void operator()(size_t i) const {
    const auto pair = static_cast<uint32_t>(i % kBlockPairs);
    const Fingerprint own = i < records ? keys[i] : Fingerprint{0, 0};
    for (size_t record = i - pair; record < smaller(records, i - pair + kBlockPairs); ++record) {
      const Fingerprint key = key_in_group(record, own);
      for (uint32_t n = 0; n < filter.plan.probe_count; ++n)
        filter.insert(filter.plan.visit(key, n), pair);
    }
  }

  // All the group's threads call it together.
  KS_HD Fingerprint key_in_group(size_t record, [[maybe_unused]] Fingerprint own) const {
#ifdef __CUDA_ARCH__
    const uint32_t group = ((1U << kBlockPairs) - 1)
                           << (threadIdx.x % 32 / kBlockPairs * kBlockPairs);
    const auto owner = static_cast<int>(record % kBlockPairs);
    return {__shfl_sync(group, own.first, owner, kBlockPairs),
            __shfl_sync(group, own.second, owner, kBlockPairs)};
#else
    return keys[record];
#endif
  }
};

// A thread a record.
struct QueryKeys {
  BatchKeys keys;
  FilterView filter;
  uint8_t* matches;

  KS_HD void operator()(size_t i) const {
    const Fingerprint key = keys[i];
    auto min_value = static_cast<uint8_t>(filter.plan.planes);
    for (uint32_t n = 0; n < filter.plan.probe_count && min_value > 0; ++n)
      min_value = filter.count(filter.plan.visit(key, n), min_value);
    matches[i] = min_value;
  }
};

}  // namespace keysieve
