// Words and shingles. The text is in the form that host/keys/token_text.h gives it, so that a
// byte alone tells whether it is part of a word.
#pragma once

#include "kernels/fingerprint.h"
#include "kernels/keys.h"

namespace keysieve {

inline constexpr uint32_t kLongestShingle = 64;

struct ShingleSpec {
  uint32_t words;
  HashKey hash_key;
  bool has_symbols = false;  // each symbol byte is a token; otherwise it separates tokens
};

// `first` and `last` are inclusive.
KS_HD bool is_in_range(uint8_t byte, uint8_t first, uint8_t last) {
  return static_cast<uint8_t>(byte - first) <= static_cast<uint8_t>(last - first);
}

KS_HD bool is_word_byte(uint8_t byte) {
  return is_in_range(byte, 'a', 'z') | is_in_range(byte, '0', '9') | (byte >= 0x80);
}

// ASCII operators and brackets, and the capitals that encode significant punctuation.
// The ranges are added, since GCC turns their disjunction into a bit test that vectorizes badly.
KS_HD bool is_symbol_byte(uint8_t byte) {
  return static_cast<uint8_t>(is_in_range(byte, '#', '&') + is_in_range(byte, '(', '+') +
                              (byte == '/') + is_in_range(byte, '<', '>') +
                              is_in_range(byte, '@', '_') + is_in_range(byte, '{', '~')) != 0;
}

// Text is classified in chunks, with a bit for each byte.
inline constexpr uint32_t kChunkBytes = 64;

// The last chunk has the end of a token that ends the text.
KS_HD size_t count_chunks(size_t text_bytes) { return text_bytes / kChunkBytes + 1; }

struct ChunkBoundaries {
  uint64_t starts;      // the first byte of each token
  uint64_t ends;        // the byte after each token
  uint32_t open_count;  // 1 if the first end belongs to a token of an earlier chunk
};

// `symbol_bits` is zero unless `has_symbols`.
KS_HD ChunkBoundaries find_boundaries(const uint8_t* text, size_t text_bytes, size_t chunk,
                                      uint64_t word_bits, uint64_t symbol_bits, bool has_symbols) {
  const size_t first = chunk * kChunkBytes;
  if (text_bytes - first < kChunkBytes) {
    const uint64_t text_bits = (uint64_t{1} << (text_bytes - first)) - 1;
    word_bits &= text_bits;
    symbol_bits &= text_bits;
  }
  const uint8_t previous = chunk > 0 ? text[first - 1] : uint8_t{' '};
  const uint64_t after_word = word_bits << 1 | uint64_t{is_word_byte(previous)};
  const uint64_t after_symbol =
      symbol_bits << 1 | uint64_t{has_symbols && is_symbol_byte(previous)};
  return {(word_bits & ~after_word) | symbol_bits, (after_word & ~word_bits) | after_symbol,
          static_cast<uint32_t>((after_word | after_symbol) & 1)};
}

// Clears the lowest bit of `bits`, and returns its offset in the text.
KS_HD uint32_t pop_boundary(uint64_t& bits, size_t chunk) {
  const uint32_t offset = static_cast<uint32_t>(chunk * kChunkBytes) + lowest_bit(bits);
  bits &= bits - 1;
  return offset;
}

// `chunk_first_token` counts the tokens that start in earlier chunks.
KS_HD uint32_t count_tokens_before(uint32_t offset, const ChunkBoundaries* boundaries,
                                   const uint32_t* chunk_first_token) {
  const uint32_t chunk = offset / kChunkBytes;
  return chunk_first_token[chunk] +
         count_bits(boundaries[chunk].starts & ((uint64_t{1} << offset % kChunkBytes) - 1));
}

KS_HD uint64_t folded_product(uint64_t a, uint64_t b) {
  const __uint128_t product = __uint128_t{a} * b;
  return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
}

// Eight bytes from `at`, which is 0 or 8, with those from `size` on cleared. That is at most 16.
KS_HD uint64_t bytes_below(const uint8_t* bytes, uint32_t at, uint32_t size) {
#ifdef __CUDA_ARCH__
  return size <= at ? 0 : load_bytes(bytes + at, smaller(size - at, 8U));
#else
  static constexpr uint64_t kMasks[] = {~uint64_t{0}, ~uint64_t{0}, 0, 0};
  return load_eight_bytes(bytes + at) &
         load_eight_bytes(reinterpret_cast<const uint8_t*>(kMasks) + 16 + at - size);
#endif
}

// Of padded bytes. Most words take one round, whatever their length.
KS_HD uint64_t hash_token(HashKey key, KeySpan word) {
  uint64_t hash = key.k0;
  for (; word.size > 16; word = {word.bytes + 16, word.size - 16}) [[unlikely]] {
    hash = folded_product(load_eight_bytes(word.bytes) ^ hash,
                          load_eight_bytes(word.bytes + 8) ^ key.k1);
  }
  return folded_product(bytes_below(word.bytes, 0, word.size) ^ hash,
                        bytes_below(word.bytes, 8, word.size) ^ key.k1);
}

// A polynomial over GF(2^64) of the hashes word(0), word(1) and so on, so that different shingles
// differ as surely as different words. Word is uint64_t, or a vector with a shingle in each lane.
template <class Word, class WordAt>
KS_HD Word hash_shingle(uint32_t count, WordAt word) {
  Word hash = word(0);
  for (uint32_t i = 1; i < count; ++i)
    hash = (hash + hash) ^ ((Word(0) - (hash >> 63)) & Word(0x1b)) ^ word(i);
  return hash;
}

// A key's shingles are kept at the places of their first words.
struct TokenRange {
  uint32_t first;
  uint32_t end;

  KS_HD uint32_t size() const { return end - first; }
  // A key of fewer words than a shingle is one shingle.
  KS_HD uint32_t end_of_shingles(uint32_t length) const {
    return size() < length ? smaller(first + 1, end) : end - length + 1;
  }
};

// Those of a batch's keys.
struct Shingles {
  const uint32_t* bounds;       // each word's start and end in the text
  const uint32_t* first_token;  // of each key, and one more
  const uint64_t* hashes;

  KS_HD TokenRange get_tokens(size_t key) const { return {first_token[key], first_token[key + 1]}; }
};

// Once every word has the hash of the shingle that would begin there.
KS_HD void hash_if_short(TokenRange key, uint32_t length, const uint64_t* words,
                         uint64_t* shingles) {
  if (key.size() == 0 || key.size() >= length) return;
  shingles[key.first] =
      hash_shingle<uint64_t>(key.size(), [&](uint32_t i) { return words[key.first + i]; });
}

}  // namespace keysieve
