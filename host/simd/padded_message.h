// A key as the blocks that a digest reads. Only the last one or two are copied.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/digest/message.h"

namespace keysieve {

class PaddedMessage {
 public:
  template <class Hash>
  KS_HD void assign(KeySpan key) {
    static constexpr auto kKeepFirst = [] {
      std::array<uint8_t, size_t{2} * kDigestBlockBytes> mask{};
      std::fill_n(mask.begin(), kDigestBlockBytes, 0xff);
      return mask;
    }();
    bytes_ = key.bytes;
    whole_ = key.size / kDigestBlockBytes;
    blocks_ = digest_blocks(key.size);
    const uint32_t rest = key.size % kDigestBlockBytes;
    const uint8_t* mask = kKeepFirst.data() + (kDigestBlockBytes - rest);
    for (size_t at = 0; at < kDigestBlockBytes; at += 16) {
      // As an array this would pass through memory, and stall the loads.
      using Row __attribute__((vector_size(16))) = uint8_t;
      Row text;
      Row keep;
      std::memcpy(&text, key.bytes + (key.size - rest) + at, sizeof text);
      std::memcpy(&keep, mask + at, sizeof keep);
      text &= keep;
      std::memcpy(tail_ + at, &text, sizeof text);
    }
    std::memset(tail_ + kDigestBlockBytes, 0, kDigestBlockBytes);
    tail_[rest] = 0x80;
    const uint64_t length = length_field<Hash>(key.size);
    std::memcpy(tail_ + size_t{blocks_ - whole_} * kDigestBlockBytes - 8, &length, 8);
  }

  uint32_t blocks() const { return blocks_; }
  // Past the last block, any readable bytes.
  const uint8_t* block(uint32_t index) const {
    return index < whole_ ? bytes_ + size_t{index} * kDigestBlockBytes
                          : tail_ + size_t{(index - whole_) % 2} * kDigestBlockBytes;
  }

 private:
  alignas(32) uint8_t tail_[2 * kDigestBlockBytes];
  const uint8_t* bytes_;
  uint32_t whole_;
  uint32_t blocks_;
};

}  // namespace keysieve
