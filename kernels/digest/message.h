// What MD5, SHA-1 and SHA-256 share: 64-byte blocks, padding, and the loop around their steps.
#pragma once

#include <utility>

#include "kernels/keys.h"

namespace keysieve {

inline constexpr uint32_t kDigestBlockBytes = 64;
inline constexpr uint32_t kDigestBlockWords = 16;

// A message is followed by the byte 0x80, zeros, and its length in bits in 8 bytes.
KS_HD uint32_t digest_blocks(uint32_t size) { return (size + 8) / kDigestBlockBytes + 1; }

KS_HD uint32_t swap_bytes(uint32_t word) {
  return (rotate_left<8>(word) & 0x00ff00ff) | (rotate_left<24>(word) & 0xff00ff00);
}

// Between memory's byte order and the hash's.
template <class Hash, class Word>
KS_HD Word in_byte_order(const Word& word) {
  if constexpr (Hash::kBigEndian) {
    return swap_bytes(word);
  } else {
    return word;
  }
}

// The last 8 bytes of the last block, as they lie in memory.
template <class Hash>
KS_HD uint64_t length_field(uint32_t size) {
  const uint64_t bits = uint64_t{size} * 8;
  if (!Hash::kBigEndian) return bits;
  return uint64_t{swap_bytes(static_cast<uint32_t>(bits))} << 32 |
         swap_bytes(static_cast<uint32_t>(bits >> 32));
}

template <class Hash, class Word, int... Steps>
KS_HD void run_steps(Word* state, Word* block, std::integer_sequence<int, Steps...> /*steps*/) {
  (Hash::template step<Steps>(state, block), ...);
}

// Word is uint32_t, or a vector of them with one key in each lane. The block is used up.
template <class Hash, class Word>
KS_HD void compress_block(Word* state, Word* block) {
  Word working[Hash::kStateWords];
  KS_UNROLL
  for (uint32_t i = 0; i < Hash::kStateWords; ++i) working[i] = state[i];
  KS_UNROLL
  for (uint32_t i = 0; i < kDigestBlockWords; ++i) block[i] = in_byte_order<Hash>(block[i]);
  run_steps<Hash>(working, block, std::make_integer_sequence<int, Hash::kSteps>{});
  KS_UNROLL
  for (uint32_t i = 0; i < Hash::kStateWords; ++i) state[i] = state[i] + working[i];
}

}  // namespace keysieve
