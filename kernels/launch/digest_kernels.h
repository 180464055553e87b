// The kernel for MD5, SHA-1 and SHA-256.
#pragma once

#include "kernels/digest/md5.h"
#include "kernels/digest/sha1.h"
#include "kernels/digest/sha256.h"

namespace keysieve {

// A thread a key.
template <class Hash>
struct DigestKeys {
  TextKeys keys;
  uint32_t* out;

  KS_HD void operator()(size_t i) const {
    const KeySpan key = keys[i];
    uint32_t state[Hash::kStateWords];
    KS_UNROLL
    for (uint32_t word = 0; word < Hash::kStateWords; ++word) state[word] = Hash::initial(word);
    const uint32_t end = digest_blocks(key.size) * kDigestBlockBytes;
    for (uint32_t at = 0; at < end; at += kDigestBlockBytes) {
      uint32_t block[kDigestBlockWords];
      KS_UNROLL
      for (uint32_t word = 0; word < kDigestBlockWords; word += 2) {
        const uint32_t offset = at + 4 * word;
        const uint64_t bytes =
            offset + 8 == end ? length_field<Hash>(key.size) : padded_bytes(key, offset);
        block[word] = static_cast<uint32_t>(bytes);
        block[word + 1] = static_cast<uint32_t>(bytes >> 32);
      }
      compress_block<Hash>(state, block);
    }
    KS_UNROLL
    for (uint32_t word = 0; word < Hash::kStateWords; ++word) {
      out[i * Hash::kStateWords + word] = in_byte_order<Hash>(state[word]);
    }
  }

  KS_HD static uint64_t padded_bytes(KeySpan key, uint32_t offset) {
    if (offset >= key.size) return offset == key.size ? 0x80 : 0;
    const uint32_t left = key.size - offset;
    if (left >= 8) return load_bytes(key.bytes + offset, 8);
    return load_bytes(key.bytes + offset, left) | uint64_t{0x80} << (8 * left);
  }
};

}  // namespace keysieve
