// Kernels that go from text to shingles and their MinHash values. Threads share the text by bytes
// and by tokens, so a long key holds none up.
#pragma once

#include "kernels/atomics.h"
#include "kernels/minhash.h"

namespace keysieve {

// A thread a chunk, and one more, which has no tokens.
struct FindBoundaries {
  const uint8_t* text;
  size_t text_bytes;
  bool has_symbols;
  ChunkBoundaries* boundaries;
  uint32_t* token_counts;

  KS_HD void operator()(size_t chunk) const {
    if (chunk == count_chunks(text_bytes)) {
      token_counts[chunk] = 0;
      return;
    }
    uint64_t word_bits = 0;
    uint64_t symbol_bits = 0;
    KS_UNROLL
    for (uint32_t at = 0; at < kChunkBytes; at += 8) {
      const uint64_t bytes = load_eight_bytes(text + chunk * kChunkBytes + at);
      KS_UNROLL
      for (uint32_t i = 0; i < 8; ++i) {
        const auto byte = static_cast<uint8_t>(bytes >> 8 * i);
        word_bits |= uint64_t{is_word_byte(byte)} << (at + i);
        symbol_bits |= uint64_t{is_symbol_byte(byte)} << (at + i);
      }
    }
    const ChunkBoundaries found = find_boundaries(text, text_bytes, chunk, word_bits,
                                                  has_symbols ? symbol_bits : 0, has_symbols);
    boundaries[chunk] = found;
    token_counts[chunk] = count_bits(found.starts);
  }
};

// A thread for each chunk or each start of a key, whichever are more.
struct ListTokens {
  const ChunkBoundaries* boundaries;
  const uint32_t* chunk_first_token;
  size_t chunks;
  const uint32_t* starts;
  size_t keys;
  uint32_t* bounds;
  uint32_t* first_token;

  KS_HD void operator()(size_t i) const {
    if (i < chunks) {
      size_t token = chunk_first_token[i];
      for (uint64_t bits = boundaries[i].starts; bits != 0;)
        bounds[2 * token++] = pop_boundary(bits, i);
      token = chunk_first_token[i] - boundaries[i].open_count;
      for (uint64_t bits = boundaries[i].ends; bits != 0;)
        bounds[2 * token++ + 1] = pop_boundary(bits, i);
    }
    if (i <= keys) first_token[i] = count_tokens_before(starts[i], boundaries, chunk_first_token);
  }
};

// A thread a token.
struct HashTokens {
  const uint8_t* text;
  const uint32_t* bounds;
  HashKey hash_key;
  uint64_t* token_hashes;

  KS_HD void operator()(size_t i) const {
    token_hashes[i] =
        hash_token(hash_key, {text + bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]});
  }
};

// A thread a token.
struct HashShingles {
  const uint64_t* token_hashes;
  uint32_t count;
  uint32_t length;
  uint64_t* shingles;

  KS_HD void operator()(size_t first) const {
    const uint64_t* own = token_hashes + first;
    shingles[first] = hash_shingle<uint64_t>(smaller(length, count - static_cast<uint32_t>(first)),
                                             [&](uint32_t i) { return own[i]; });
  }
};

// A thread a key.
struct HashShortShingles {
  const uint32_t* first_token;
  const uint64_t* token_hashes;
  uint32_t length;
  uint64_t* shingles;

  KS_HD void operator()(size_t key) const {
    hash_if_short({first_token[key], first_token[key + 1]}, length, token_hashes, shingles);
  }
};

// A warp for each tile of tokens. Its threads read the same shingles, and have a hash of each
// group.
struct ComputeMinHashes {
  static constexpr uint32_t kTileTokens = 64;
  static constexpr uint32_t kThreads = kGroupHashes;

  const uint32_t* first_token;
  uint32_t keys;
  const uint64_t* shingles;
  ShingleSpec spec;
  uint32_t* min_hashes;  // which begin as kNoMinimum

  static size_t count_threads(size_t token_count) {
    return (token_count + kTileTokens - 1) / kTileTokens * kThreads;
  }

  KS_HD void operator()(size_t thread) const {
    const auto begin = static_cast<uint32_t>(thread / kThreads * kTileTokens);
    const uint32_t lane = thread % kThreads;
    uint32_t multipliers[kHashGroups];
    KS_UNROLL
    for (uint32_t i = 0; i < kHashGroups; ++i)
      multipliers[i] = compute_multiplier(spec.hash_key, i * kThreads + lane);

    for (size_t key = last_at_most(first_token, keys, begin);
         key < keys && first_token[key] < begin + kTileTokens; ++key) {
      const TokenRange own{first_token[key], first_token[key + 1]};
      const uint32_t end = smaller(own.end_of_shingles(spec.words), begin + kTileTokens);
      uint32_t min_value[kHashGroups];
      KS_UNROLL
      for (uint32_t& value : min_value) value = kNoMinimum;
      for (uint32_t at = own.first < begin ? begin : own.first; at < end; ++at) {
        KS_UNROLL
        for (uint32_t i = 0; i < kHashGroups; ++i)
          min_value[i] = update_minimum(min_value[i], multipliers[i], get_part(i, shingles[at]));
      }
      KS_UNROLL
      for (uint32_t i = 0; i < kHashGroups; ++i)
        atomic_min(&min_hashes[key * kMinHashes + size_t{i} * kThreads + lane], min_value[i]);
    }
  }
};

}  // namespace keysieve
