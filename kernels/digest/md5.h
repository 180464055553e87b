// MD5 (RFC 1321).
#pragma once

#include "kernels/digest/message.h"

namespace keysieve {

struct Md5 {
  static constexpr uint32_t kStateWords = 4;
  static constexpr bool kBigEndian = false;
  static constexpr int kSteps = 64;

  KS_HD static constexpr uint32_t initial(uint32_t word) {
    constexpr uint32_t kWords[] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    return kWords[word];
  }

  // The variables change roles from step to step, and never move.
  template <int Step, class Word>
  KS_HD static void step(Word* state, const Word* block) {
    // floor(2^32 |sin(step + 1)|)
    constexpr uint32_t kSines[] = {
        0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613,
        0xfd469501, 0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193,
        0xa679438e, 0x49b40821, 0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d,
        0x02441453, 0xd8a1e681, 0xe7d3fbc8, 0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed,
        0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a, 0xfffa3942, 0x8771f681, 0x6d9d6122,
        0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70, 0x289b7ec6, 0xeaa127fa,
        0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665, 0xf4292244,
        0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
        0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb,
        0xeb86d391};
    constexpr int kRotations[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    constexpr int kInputs[] = {Step, 5 * Step + 1, 3 * Step + 5, 7 * Step};
    constexpr int kRound = Step / 16;
    constexpr uint32_t kSine = kSines[Step];
    constexpr int kInput = kInputs[kRound] % 16;
    Word& a = state[(64 - Step) % 4];
    const Word& b = state[(65 - Step) % 4];
    const Word& c = state[(66 - Step) % 4];
    const Word& d = state[(67 - Step) % 4];
    a = a + block[kInput] + Word(kSine);
    if constexpr (kRound == 0) a = a + (d ^ (b & (c ^ d)));
    if constexpr (kRound == 1) a = a + (c ^ (d & (b ^ c)));
    if constexpr (kRound == 2) a = a + (b ^ (c ^ d));
    if constexpr (kRound == 3) a = a + (c ^ (b | (d ^ Word(~0U))));
    a = b + rotate_left<kRotations[kRound][Step % 4]>(a);
  }
};

}  // namespace keysieve
