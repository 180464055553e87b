// SipHash-1-3 with 128 bits of output, and the two-level tree that hashes long keys.
#pragma once

#include "kernels/fingerprint.h"
#include "kernels/keys.h"

namespace keysieve {

// Word is uint64_t, or a vector of them with one key in each lane.
template <class Word>
class SipState {
 public:
  KS_HD explicit SipState(HashKey key)
      : v0_(key.k0 ^ 0x736f6d6570736575),
        v1_(key.k1 ^ 0x646f72616e646f6d ^ 0xee),
        v2_(key.k0 ^ 0x6c7967656e657261),
        v3_(key.k1 ^ 0x7465646279746573) {}

  KS_HD void absorb(const Word& word) {
    v3_ = v3_ ^ word;
    round();
    v0_ = v0_ ^ word;
  }

  // `tail` holds the bytes after the last whole word, and `size` is the message's length.
  KS_HD void finish(const Word& tail, const Word& size, Word& first, Word& second) {
    absorb(tail | (size << 56));
    v2_ = v2_ ^ Word(0xee);
    squeeze(first);
    v1_ = v1_ ^ Word(0xdd);
    squeeze(second);
  }

 private:
  KS_HD void round() {
    v0_ = v0_ + v1_;
    v2_ = v2_ + v3_;
    v1_ = rotate_left<13>(v1_) ^ v0_;
    v3_ = rotate_left<16>(v3_) ^ v2_;
    v0_ = rotate_left<32>(v0_) + v3_;
    v2_ = v2_ + v1_;
    v3_ = rotate_left<21>(v3_) ^ v0_;
    v1_ = rotate_left<17>(v1_) ^ v2_;
    v2_ = rotate_left<32>(v2_);
  }

  KS_HD void squeeze(Word& out) {
    round();
    round();
    round();
    out = v0_ ^ v1_ ^ v2_ ^ v3_;
  }

  Word v0_, v1_, v2_, v3_;
};

KS_HD Fingerprint siphash(HashKey key, KeySpan message) {
  SipState<uint64_t> state(key);
  const uint32_t whole = message.size / 8 * 8;
  for (uint32_t at = 0; at < whole; at += 8) state.absorb(load_bytes(message.bytes + at, 8));
  const uint32_t rest = message.size - whole;
  Fingerprint out{};
  state.finish(rest == 0 ? 0 : load_bytes(message.bytes + whole, rest), message.size, out.first,
               out.second);
  return out;
}

// A key longer than this is cut into leaves, and its fingerprint is the hash of their hashes.
// Short keys, leaves and roots each have their own hash key, so none can pose as another.
inline constexpr uint32_t kLeafBytes = 1024;

KS_HD HashKey leaf_key(HashKey key) { return {key.k0, key.k1 ^ 1}; }
KS_HD HashKey root_key(HashKey key) { return {key.k0, key.k1 ^ 2}; }

KS_HD uint32_t leaf_count(uint32_t size) {
  return size <= kLeafBytes ? 0 : (size + kLeafBytes - 1) / kLeafBytes;
}

// No text of this size holds more leaves, however it is cut into keys.
KS_HD size_t max_leaves(size_t text_bytes) { return text_bytes / (kLeafBytes / 2); }

KS_HD KeySpan get_leaf(KeySpan key, uint32_t leaf) {
  const uint32_t offset = leaf * kLeafBytes;
  return {key.bytes + offset, smaller(key.size - offset, kLeafBytes)};
}

KS_HD KeySpan root_message(const Fingerprint* leaves, uint32_t count) {
  return {reinterpret_cast<const uint8_t*>(leaves), count * uint32_t{sizeof(Fingerprint)}};
}

}  // namespace keysieve
