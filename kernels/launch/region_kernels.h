// Filter kernels for a batch that has more keys than the filter has blocks. Such a batch meets each
// block several times, so it takes one region of the filter at a time, which the L2 cache then
// holds.
//
// Each tile of keys is grouped by region on its own, in one pass through shared memory. The kernels
// here take the first region's keys from every tile, then the second region's, and so on.
#pragma once

#include "kernels/launch/filter_kernels.h"

namespace keysieve {

inline constexpr uint32_t kTileKeys = 4096;
inline constexpr uint32_t kMaxRegionBits = 9;

// The hashes of one of each key's visits. A hash's high bits choose its block, and so its region.
struct RegionTiles {
  uint64_t* hashes;
  uint16_t* starts;  // within each tile: a row for each region, and one for the end
  uint16_t* places;  // where in its tile each key went, unless this is null
  uint32_t tiles;
  uint32_t region_bits;

  KS_HD uint32_t regions() const { return 1U << region_bits; }
  KS_HD uint32_t get_region(uint64_t hash) const {
    return static_cast<uint32_t>(hash >> (64 - kMaxRegionBits)) >> (kMaxRegionBits - region_bits);
  }
  KS_HD size_t groups() const { return size_t{tiles} * regions(); }

  // Calls visit(index) for every `step`th hash that one tile has for one region.
  template <class Callback>
  KS_HD void for_group(uint32_t group, uint32_t lane, uint32_t step, Callback visit) const {
    const uint32_t tile_start = group % tiles * kTileKeys;
    const uint32_t end = tile_start + starts[group + tiles];
    for (uint32_t at = tile_start + starts[group] + lane; at < end; at += step) visit(at);
  }
};

struct InsertRegions {
  static constexpr uint32_t kThreadsPerGroup = 32;

  RegionTiles tiles;
  FilterView filter;
  uint32_t bits;

  KS_HD void operator()(size_t i) const {
    const auto lane = static_cast<uint32_t>(i % kThreadsPerGroup);
    tiles.for_group(static_cast<uint32_t>(i / kThreadsPerGroup), lane / kBlockPairs,
                    kThreadsPerGroup / kBlockPairs, [&](uint32_t at) {
                      filter.insert(get_probe(tiles.hashes[at], filter.plan.blocks, bits),
                                    lane % kBlockPairs);
                    });
  }
};

struct QueryRegions {
  static constexpr uint32_t kThreadsPerGroup = 16;

  RegionTiles tiles;
  FilterView filter;
  uint32_t bits;
  uint8_t* counts;  // in the order of the hashes

  KS_HD void operator()(size_t i) const {
    tiles.for_group(
        static_cast<uint32_t>(i / kThreadsPerGroup), static_cast<uint32_t>(i % kThreadsPerGroup),
        kThreadsPerGroup, [&](uint32_t at) {
          counts[at] = filter.count(get_probe(tiles.hashes[at], filter.plan.blocks, bits),
                                    filter.plan.planes);
        });
  }
};

// Puts the counts back in the order of the keys. A thread takes several keys, a warp's width apart.
struct RestoreOrder {
  static constexpr uint32_t kKeysPerThread = 8;

  const uint16_t* places;
  const uint8_t* counts;
  uint32_t key_count;
  bool first_visit;
  uint8_t* matches;

  static size_t count_threads(size_t tiles) { return tiles * kTileKeys / kKeysPerThread; }

  KS_HD void operator()(size_t i) const {
    const auto first = static_cast<uint32_t>(i / 32 * 32 * kKeysPerThread + i % 32);
    const uint8_t* tile = counts + size_t{first / kTileKeys} * kTileKeys;
    // All the loads come first, or each would wait for the store before it.
    uint8_t found[kKeysPerThread];
    KS_UNROLL
    for (uint32_t n = 0; n < kKeysPerThread; ++n) {
      const uint32_t key = smaller(first + 32 * n, key_count - 1);
      found[n] = tile[places[key]];
    }
    KS_UNROLL
    for (uint32_t n = 0; n < kKeysPerThread; ++n) {
      const uint32_t key = first + 32 * n;
      if (key < key_count) matches[key] = first_visit ? found[n] : smaller(found[n], matches[key]);
    }
  }
};

}  // namespace keysieve
