// A filter's test-and-insert. A batch's probes are sorted stably by block, so that each can see the
// bits that earlier records bring to its block. It looks back through its own tile of probes, and a
// scan over the tiles summarizes the rest, so a hot key costs no more than others.
#pragma once

#include "kernels/launch/filter_kernels.h"

namespace keysieve {

inline constexpr uint32_t kTileProbes = 16;

// An entry has a probe's pattern in its high half, then its record's index, then its own number.
struct ProbeList {
  static constexpr uint32_t kNumberBits = 2;
  static_assert(kMaxHashes <= kBlockWords << kNumberBits);

  uint32_t* blocks;
  uint64_t* entries;

  KS_HD BlockProbe get(size_t index, const ProbePlan& plan) const {
    const uint64_t entry = entries[index];
    BlockProbe probe =
        get_probe(entry >> 32, 0, plan.bits(static_cast<uint32_t>(entry) % (1U << kNumberBits)));
    probe.block = blocks[index];
    return probe;
  }
  KS_HD uint32_t get_record_index(size_t index) const {
    return static_cast<uint32_t>(entries[index]) >> kNumberBits;
  }
};

// A thread a record.
struct ListProbes {
  BatchKeys keys;
  ProbePlan plan;
  ProbeList out;

  KS_HD void operator()(size_t i) const {
    const Fingerprint key = keys[i];
    for (uint32_t number = 0; number < plan.probe_count; ++number) {
      const BlockProbe probe = plan.visit(key, number);
      out.blocks[i * plan.probe_count + number] = probe.block;
      out.entries[i * plan.probe_count + number] =
          uint64_t{probe.pattern} << 32 | i << ProbeList::kNumberBits | number;
    }
  }
};

// For each tile of sorted probes.
struct TileTails {
  uint32_t* blocks;      // of its last probe
  Block* masks;          // the bits that the tile brings to that block
  Block* earlier_masks;  // those that earlier tiles which end in that block bring
};

// A thread a whole tile.
struct UniteTileTails {
  ProbeList sorted;
  ProbePlan plan;
  TileTails out;

  KS_HD void operator()(size_t tile) const {
    const size_t first = tile * kTileProbes;
    const uint32_t block = sorted.blocks[first + kTileProbes - 1];
    Block mask{};
    for (size_t end = first + kTileProbes; end > first && sorted.blocks[end - 1] == block; --end)
      mask = BlockUnion{}(mask, get_probe_mask(sorted.get(end - 1, plan)));
    out.blocks[tile] = block;
    out.masks[tile] = mask;
  }
};

// A thread a probe. A record is new when one of its blocks lacks a bit after all earlier records.
struct TestSortedProbes {
  ProbeList sorted;
  TileTails tails;
  FilterView filter;
  uint8_t* is_new;  // filled with get_initial_flag()

  // Only flags that change are written, which for one probe a key are those of the duplicates.
  static KS_HD uint8_t get_initial_flag(const ProbePlan& plan) {
    return plan.probe_count == 1 ? 1 : 0;
  }

  KS_HD void operator()(size_t i) const {
    const BlockProbe probe = sorted.get(i, filter.plan);
    const Block mask = get_probe_mask(probe);
    Block known = *filter.get_planes(probe);
    const size_t tile = i / kTileProbes;
    if (tile > 0 && tails.blocks[tile - 1] == probe.block) {
      known = BlockUnion{}(known, tails.masks[tile - 1]);
      known = BlockUnion{}(known, tails.earlier_masks[tile - 1]);
    }
    for (size_t end = i;
         end % kTileProbes != 0 && sorted.blocks[end - 1] == probe.block && !covers(known, mask);
         --end)
      known = BlockUnion{}(known, get_probe_mask(sorted.get(end - 1, filter.plan)));
    const uint8_t flag = covers(known, mask) ? 0 : 1;
    if (flag != get_initial_flag(filter.plan))
      atomic_store(is_new + sorted.get_record_index(i), flag);
  }
};

// kBlockPairs threads a probe. Sorted probes visit memory in order.
struct InsertSortedProbes {
  ProbeList sorted;
  FilterView filter;

  KS_HD void operator()(size_t i) const {
    filter.insert(sorted.get(i / kBlockPairs, filter.plan), static_cast<uint32_t>(i % kBlockPairs));
  }
};

}  // namespace keysieve
