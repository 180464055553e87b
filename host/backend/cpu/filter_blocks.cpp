#include "host/backend/cpu/filter_blocks.h"

#include <algorithm>

#include "kernels/counters.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/backend/cpu/filter_blocks.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/dispatch.h"
#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

constexpr size_t kVisitsAhead = 64;

using BlockTag = hn::CappedTag<uint32_t, kBlockWords>;
using BlockWords = Wide<BlockTag, kBlockWords / hn::MaxLanes(BlockTag())>;

class ProbeMasks {
 public:
  ProbeMasks() {
    uint32_t numbers[kBlockWords];
    uint32_t salts[kBlockWords];
    for (uint32_t word = 0; word < kBlockWords; ++word) {
      numbers[word] = word;
      salts[word] = word_salt(word);
    }
    numbers_ = BlockWords::load(numbers);
    salts_ = BlockWords::load(salts);
  }

  BlockWords of(const BlockProbe& visit) const { return get_probe_bit(visit, numbers_, salts_); }

 private:
  BlockWords numbers_;
  BlockWords salts_;
};

HWY_INLINE uint8_t holds(const BlockWords& words, const BlockWords& mask) {
  return ((words & mask) ^ mask).is_zero() ? 1 : 0;
}

// Returns whether the block had all its bits.
HWY_INLINE uint8_t insert_mask(Block* block, bool counts, const BlockWords& mask) {
  BlockWords low = BlockWords::load(block[0].words);
  const uint8_t was_held = holds(low, mask);
  if (counts) {
    BlockWords high = BlockWords::load(block[1].words);
    count_cells(low, high, mask);
    high.store(block[1].words);
  }
  (low | mask).store(block[0].words);
  return was_held;
}

HWY_INLINE uint8_t count_mask(const Block* block, bool counts, const BlockWords& mask) {
  const uint8_t count = holds(BlockWords::load(block[0].words), mask);
  return counts ? count + holds(BlockWords::load(block[1].words), mask) : count;
}

HWY_FLATTEN uint8_t visit_all_alone(Block* blocks, const SingleKeyShape& shape, Fingerprint key,
                                    bool inserts) {
  const ProbeMasks masks;
  uint8_t matches = 2;
  for (uint32_t number = 0; number < shape.probe_count(); ++number) {
    const BlockProbe visit = get_block_probe(key, shape.blocks, number, shape.bits[number]);
    Block* block = blocks + size_t{visit.block} * shape.planes();
    matches = std::min(matches, inserts ? insert_mask(block, shape.counts, masks.of(visit))
                                        : count_mask(block, shape.counts, masks.of(visit)));
  }
  return matches;
}

HWY_FLATTEN void insert_all(Block* blocks, bool counts, std::span<const RecordVisit> probe_count,
                            uint8_t* is_new) {
  const ProbeMasks masks;
  const auto get_block = [=](size_t i) {
    return blocks + (size_t{probe_count[i].visit.block} << (counts ? 1 : 0));
  };
  for (size_t i = 0; i < std::min(kVisitsAhead, probe_count.size()); ++i)
    __builtin_prefetch(get_block(i));
  for (size_t i = 0; i < probe_count.size(); ++i) {
    if (i + kVisitsAhead < probe_count.size()) __builtin_prefetch(get_block(i + kVisitsAhead));
    const uint8_t was_held = insert_mask(get_block(i), counts, masks.of(probe_count[i].visit));
    if (is_new != nullptr) is_new[probe_count[i].record] |= was_held ^ 1;
  }
}

// One visit of every key at a time. A key that has missed looks at block 0, which is in the cache.
HWY_FLATTEN void query_all(const Block* blocks, FilterShape shape,
                           std::span<const Fingerprint> keys, uint8_t* HWY_RESTRICT matches) {
  const ProbeMasks masks;
  std::fill_n(matches, keys.size(), shape.planes());
  for (uint32_t number = 0; number < shape.probe_count(); ++number) {
    const uint32_t bits = shape.count_probe_bits(number);
    BlockProbe ahead[kVisitsAhead];
    for (size_t i = 0; i < keys.size() + kVisitsAhead; ++i) {
      BlockProbe& visit = ahead[i % kVisitsAhead];
      if (i >= kVisitsAhead) {
        const Block* block = blocks + size_t{visit.block} * shape.planes();
        const uint8_t count = count_mask(block, shape.counts, masks.of(visit));
        matches[i - kVisitsAhead] = std::min(matches[i - kVisitsAhead], count);
      }
      if (i < keys.size()) {
        visit = get_block_probe(keys[i], shape.blocks, number, bits);
        visit.block &= 0U - ((matches[i] + 1U) >> 1);
        __builtin_prefetch(blocks + size_t{visit.block} * shape.planes());
      }
    }
  }
}

HWY_INLINE BlockProbe lone_visit(Fingerprint key) {
  return {0, static_cast<uint32_t>(key.second >> 32), 0xff};
}

HWY_FLATTEN void add_to_lone_block(std::span<const Fingerprint> keys, uint32_t* words) {
  const ProbeMasks masks;
  BlockWords block = BlockWords::load(words);
  for (const Fingerprint key : keys) block = block | masks.of(lone_visit(key));
  block.store(words);
}

HWY_FLATTEN bool lone_block_contains(const uint32_t* words, Fingerprint key) {
  return holds(BlockWords::load(words), ProbeMasks().of(lone_visit(key))) != 0;
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

void insert_probes(InstructionSet set, Block* blocks, bool counts,
                   std::span<const RecordVisit> probe_count, uint8_t* is_new) {
  KS_DISPATCH(set, insert_all)(blocks, counts, probe_count, is_new);
}

void query_blocks(InstructionSet set, const Block* blocks, FilterShape shape,
                  std::span<const Fingerprint> keys, uint8_t* matches) {
  KS_DISPATCH(set, query_all)(blocks, shape, keys, matches);
}

uint8_t probe_single_key(InstructionSet set, Block* blocks, const SingleKeyShape& shape,
                         Fingerprint key, bool inserts) {
  return KS_DISPATCH(set, visit_all_alone)(blocks, shape, key, inserts);
}

void add_to_block(InstructionSet set, std::span<const Fingerprint> keys, uint32_t* words) {
  KS_DISPATCH(set, add_to_lone_block)(keys, words);
}

bool block_contains(InstructionSet set, const uint32_t* words, Fingerprint key) {
  return KS_DISPATCH(set, lone_block_contains)(words, key);
}

}  // namespace keysieve
#endif
