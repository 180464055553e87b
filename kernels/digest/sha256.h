// SHA-256 (FIPS 180-4).
#pragma once

#include "kernels/digest/message.h"

namespace keysieve {

struct Sha256 {
  static constexpr uint32_t kStateWords = 8;
  static constexpr bool kBigEndian = true;
  static constexpr int kSteps = 64;

  // The fractions of the square roots, and then of the cube roots, of the first primes.
  KS_HD static constexpr uint32_t initial(uint32_t word) {
    constexpr uint32_t kWords[] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                   0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    return kWords[word];
  }
  KS_HD static constexpr uint32_t constant(int step) {
    constexpr uint32_t kWords[] = {
        0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
        0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
        0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
        0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
        0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
        0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
        0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
        0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
        0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
        0xc67178f2};
    return kWords[step];
  }

  template <int Step, class Word>
  KS_HD static void step(Word* state, Word* block) {
    Word& input = block[Step % 16];
    if constexpr (Step >= 16) {
      const Word& early = block[(Step - 15) % 16];
      const Word& late = block[(Step - 2) % 16];
      input = input + (rotate_left<25>(early) ^ rotate_left<14>(early) ^ (early >> 3)) +
              block[(Step - 7) % 16] +
              (rotate_left<15>(late) ^ rotate_left<13>(late) ^ (late >> 10));
    }
    const Word& a = state[(64 - Step) % 8];
    const Word& b = state[(65 - Step) % 8];
    const Word& c = state[(66 - Step) % 8];
    Word& d = state[(67 - Step) % 8];
    const Word& e = state[(68 - Step) % 8];
    const Word& f = state[(69 - Step) % 8];
    const Word& g = state[(70 - Step) % 8];
    Word& h = state[(71 - Step) % 8];
    constexpr uint32_t kConstant = constant(Step);
    h = h + input + Word(kConstant) + (g ^ (e & (f ^ g))) +
        (rotate_left<26>(e) ^ rotate_left<21>(e) ^ rotate_left<7>(e));
    d = d + h;
    h = h + ((a & b) | (c & (a | b))) +
        (rotate_left<30>(a) ^ rotate_left<19>(a) ^ rotate_left<10>(a));
  }
};

}  // namespace keysieve
