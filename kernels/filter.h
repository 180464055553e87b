// Where a key's bits lie in a blocked Bloom filter. docs/formats.md specifies the same.
#pragma once

#include "kernels/fingerprint.h"

namespace keysieve {

inline constexpr uint32_t kBlockWords = 8;
inline constexpr uint32_t kBlockBits = 32 * kBlockWords;
inline constexpr uint32_t kMaxHashes = 32;
inline constexpr uint64_t kMaxBlocks = uint64_t{1} << 32;

struct alignas(32) Block {
  uint32_t words[kBlockWords];
};

// One of a key's visits to a block.
struct BlockProbe {
  uint32_t block;
  uint32_t pattern;  // picks the bit within each word
  uint32_t words;    // which of the eight words get a bit
};

struct FilterShape {
  uint64_t blocks;
  uint32_t hashes;
  bool counts;  // a block is then two: the counters' low bits, then their high bits

  KS_HD uint32_t planes() const { return counts ? 2 : 1; }
  KS_HD uint64_t bytes() const { return blocks * planes() * sizeof(Block); }
  KS_HD uint32_t probe_count() const { return (hashes + kBlockWords - 1) / kBlockWords; }
  KS_HD uint32_t count_probe_bits(uint32_t visit) const {
    return (hashes + probe_count() - 1 - visit) / probe_count();
  }
  bool operator==(const FilterShape&) const = default;
};

// A run of `bits` words that begins at word `start` and wraps round, as a bit set.
KS_HD uint32_t word_run(uint32_t bits, uint32_t start) {
  const uint32_t run = ((1U << bits) - 1) << start;
  return (run | (run >> kBlockWords)) & 0xff;
}

KS_HD uint64_t compute_probe_hash(Fingerprint key, uint32_t visit) {
  return visit == 0 ? key.first : mix(key.second + visit * kGoldenRatio);
}

// `bits` is shape.count_probe_bits(visit), which callers work out once for many keys.
KS_HD BlockProbe get_probe(uint64_t hash, uint64_t blocks, uint32_t bits) {
  const auto pattern = static_cast<uint32_t>(hash);
  return {static_cast<uint32_t>(((hash >> 32) * blocks) >> 32), pattern,
          bits == kBlockWords ? 0xff : word_run(bits, (pattern * 0x85ebca6bU) >> 29)};
}

KS_HD BlockProbe get_block_probe(Fingerprint key, uint64_t blocks, uint32_t visit, uint32_t bits) {
  return get_probe(compute_probe_hash(key, visit), blocks, bits);
}

// The multipliers of Apache Parquet's split-block filter.
KS_HD uint32_t word_salt(uint32_t word) {
  // Packed in pairs, because an indexed array would live in a GPU thread's local memory.
  const uint64_t pair = word < 4 ? (word < 2 ? 0x44974d9147b6137b : 0xa2b7289d8824ad5b)
                                 : (word < 6 ? 0x2df1424b705495c7 : 0x5c6bfb319efc4947);
  return static_cast<uint32_t>(pair >> (32 * (word % 2)));
}

// The bit that a visit sets in a word, or zero. Word is uint32_t, or a vector of a block's words.
template <class Word>
KS_HD Word get_probe_bit(const BlockProbe& visit, const Word& word, const Word& salt) {
  return ((Word(visit.words) >> word) & Word(1)) << ((Word(visit.pattern) * salt) >> 27);
}

KS_HD uint32_t get_probe_bit(const BlockProbe& visit, uint32_t word) {
  return get_probe_bit(visit, word, word_salt(word));
}

}  // namespace keysieve
