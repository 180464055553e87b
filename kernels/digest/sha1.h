// SHA-1 (FIPS 180-4).
#pragma once

#include "kernels/digest/message.h"

namespace keysieve {

struct Sha1 {
  static constexpr uint32_t kStateWords = 5;
  static constexpr bool kBigEndian = true;
  static constexpr int kSteps = 80;

  KS_HD static constexpr uint32_t initial(uint32_t word) {
    constexpr uint32_t kWords[] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    return kWords[word];
  }

  template <int Step, class Word>
  KS_HD static void step(Word* state, Word* block) {
    constexpr uint32_t kConstants[] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
    constexpr int kRound = Step / 20;
    constexpr uint32_t kConstant = kConstants[kRound];
    Word& input = block[Step % 16];
    if constexpr (Step >= 16) {
      input = rotate_left<1>(input ^ block[(Step - 14) % 16] ^ block[(Step - 8) % 16] ^
                             block[(Step - 3) % 16]);
    }
    const Word& a = state[(80 - Step) % 5];
    Word& b = state[(81 - Step) % 5];
    const Word& c = state[(82 - Step) % 5];
    const Word& d = state[(83 - Step) % 5];
    Word& e = state[(84 - Step) % 5];
    e = e + input + Word(kConstant);
    if constexpr (kRound == 0) e = e + (d ^ (b & (c ^ d)));
    if constexpr (kRound % 2 == 1) e = e + (b ^ c ^ d);
    if constexpr (kRound == 2) e = e + ((b & c) | (d & (b | c)));
    e = e + rotate_left<5>(a);
    b = rotate_left<30>(b);
  }
};

}  // namespace keysieve
