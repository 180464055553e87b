#include "host/simd/shingling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/shingling.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/dispatch.h"
#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

using ShingleLanes = Wide<hn::ScalableTag<uint64_t>, 4>;
using HashTag = hn::CappedTag<uint32_t, kGroupHashes>;
using HashLanes = Wide<HashTag, kGroupHashes / hn::MaxLanes(HashTag())>;

template <class Predicate>
HWY_INLINE uint64_t classify_chunk(const uint8_t* bytes, Predicate predicate) {
  alignas(64) uint8_t flags[kChunkBytes];
  for (size_t i = 0; i < kChunkBytes; ++i) flags[i] = predicate(bytes[i]) ? 0xff : 0;
  return equal_bits<kChunkBytes>(flags, uint8_t{0xff});
}

// Vector compression of the boundaries would be slower on AVX2.
// Writes every second element of `bounds`. Writing past the last boundary avoids a mispredicted
// branch, and the next chunk overwrites the excess.
constexpr size_t kBoundariesPerRound = 14;
HWY_INLINE void list_boundaries(uint64_t bits, size_t chunk, uint32_t* bounds) {
  do {
    KS_UNROLL
    for (size_t i = 0; i < kBoundariesPerRound; ++i, bits &= bits - 1) {
      // pop_boundary() is compiled without TZCNT, and keeps a branch for zero when it is inlined.
      bounds[2 * i] = static_cast<uint32_t>(chunk * kChunkBytes) +
                      static_cast<uint32_t>(__builtin_ctzg(bits, 64));
    }
    bounds += 2 * kBoundariesPerRound;
  } while (bits != 0);
}

// Returns the number of tokens.
HWY_INLINE size_t find_tokens(TextKeys keys, size_t count, bool has_symbols,
                              ShingleScratch& scratch) {
  const size_t text_bytes = keys.starts[count];
  const size_t chunks = count_chunks(text_bytes);
  ChunkBoundaries* boundaries = scratch.boundaries.reserve(chunks);
  uint32_t* chunk_first_token = scratch.chunk_first_token.reserve(chunks);
  uint32_t token_count = 0;
  for (size_t chunk = 0; chunk < chunks; ++chunk) {
    const uint8_t* bytes = keys.text + chunk * kChunkBytes;
    const uint64_t word_bits =
        classify_chunk(bytes, [](uint8_t byte) HWY_ATTR { return is_word_byte(byte); });
    const uint64_t symbol_bits =
        has_symbols
            ? classify_chunk(bytes, [](uint8_t byte) HWY_ATTR { return is_symbol_byte(byte); })
            : 0;
    boundaries[chunk] =
        find_boundaries(keys.text, text_bytes, chunk, word_bits, symbol_bits, has_symbols);
    chunk_first_token[chunk] = token_count;
    token_count += count_bits(boundaries[chunk].starts);
  }
  uint32_t* bounds = scratch.bounds.reserve(2 * (token_count + kBoundariesPerRound));
  for (size_t chunk = 0; chunk < chunks; ++chunk) {
    const size_t token = chunk_first_token[chunk];
    list_boundaries(boundaries[chunk].starts, chunk, bounds + 2 * token);
    list_boundaries(boundaries[chunk].ends, chunk,
                    bounds + 2 * (token - boundaries[chunk].open_count) + 1);
  }
  uint32_t* first_token = scratch.first_token.reserve(count + 1);
  for (size_t key = 0; key <= count; ++key)
    first_token[key] = count_tokens_before(keys.starts[key], boundaries, chunk_first_token);
  return token_count;
}

HWY_FLATTEN Shingles find_all_shingles(TextKeys keys, size_t count, ShingleSpec spec,
                                       ShingleScratch& scratch) {
  const size_t word_count = find_tokens(keys, count, spec.has_symbols, scratch);
  const uint32_t* bounds = scratch.bounds.data();
  const uint32_t* first_token = scratch.first_token.data();
  const size_t overrun = spec.words + ShingleLanes::kLanes;
  uint64_t* words = scratch.words.reserve(word_count + overrun);
  for (size_t i = 0; i < word_count; ++i) {
    words[i] =
        hash_token(spec.hash_key, {keys.text + bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]});
  }
  std::fill_n(words + word_count, overrun, 0);

  uint64_t* shingles = scratch.shingles.reserve(word_count + overrun);
  for (size_t first = 0; first < word_count; first += ShingleLanes::kLanes) {
    hash_shingle<ShingleLanes>(spec.words, [&](uint32_t i) HWY_ATTR {
      return ShingleLanes::load(words + first + i);
    }).store(shingles + first);
  }
  for (size_t key = 0; key < count; ++key)
    hash_if_short({first_token[key], first_token[key + 1]}, spec.words, words, shingles);
  return {bounds, first_token, shingles};
}

HWY_FLATTEN void compute_all_min_hashes(Shingles shingles, size_t count, ShingleSpec spec,
                                        ShingleScratch& scratch) {
  const size_t words = shingles.first_token[count];
  uint32_t* min_hashes = scratch.min_hashes.reserve(count * kMinHashes);
  uint32_t* parts = scratch.parts.reserve(words);
  KS_UNROLL
  for (uint32_t group = 0; group < kHashGroups; ++group) {
    uint32_t own[kGroupHashes];
    for (uint32_t hash = 0; hash < kGroupHashes; ++hash)
      own[hash] = compute_multiplier(spec.hash_key, group * kGroupHashes + hash);
    const HashLanes multipliers = HashLanes::load(own);
    for (size_t at = 0; at < words; ++at) parts[at] = get_part(group, shingles.hashes[at]);
    for (size_t key = 0; key < count; ++key) {
      const TokenRange range = shingles.get_tokens(key);
      HashLanes min_value(kNoMinimum);
#pragma GCC unroll 2
      for (size_t at = range.first, end = range.end_of_shingles(spec.words); at < end; ++at)
        min_value = update_minimum(min_value, multipliers, parts[at]);
      min_value.store(min_hashes + key * kMinHashes + size_t{group} * kGroupHashes);
    }
  }
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

Shingles find_shingles(InstructionSet set, TextKeys keys, size_t count, ShingleSpec spec,
                       ShingleScratch& scratch) {
  return KS_DISPATCH(set, find_all_shingles)(keys, count, spec, scratch);
}

const uint32_t* compute_min_hashes(InstructionSet set, Shingles shingles, size_t count,
                                   ShingleSpec spec, ShingleScratch& scratch) {
  KS_DISPATCH(set, compute_all_min_hashes)(shingles, count, spec, scratch);
  return scratch.min_hashes.data();
}

}  // namespace keysieve
#endif
