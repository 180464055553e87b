#include "host/simd/sha_instructions.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <immintrin.h>

#include "host/simd/padded_message.h"
#include "kernels/digest/sha256.h"

#define KS_SHA_TARGET __attribute__((target("sha,sse4.1")))

namespace keysieve {
namespace {

bool has_sha_instructions() {
  unsigned registers[4] = {};
  return __get_cpuid_count(7, 0, registers, registers + 1, registers + 2, registers + 3) != 0 &&
         (registers[1] & bit_SHA) != 0;
}

constexpr auto kSha256Constants = [] {
  std::array<uint32_t, Sha256::kSteps> words{};
  for (size_t step = 0; step < words.size(); ++step)
    words[step] = Sha256::constant(static_cast<int>(step));
  return words;
}();

KS_SHA_TARGET inline __m128i load(const void* bytes) {
  return _mm_loadu_si128(static_cast<const __m128i*>(bytes));
}

KS_SHA_TARGET inline __m128i initial_words(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  const uint32_t words[] = {Sha256::initial(d), Sha256::initial(c), Sha256::initial(b),
                            Sha256::initial(a)};
  return load(words);
}

// The instructions keep the state as the words (a, b, e, f) and (c, d, g, h), highest first.
KS_SHA_TARGET void sha256(const PaddedMessage& message, uint8_t* out) {
  const __m128i swap_words = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
  const __m128i reverse = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  __m128i abef = initial_words(0, 1, 4, 5);
  __m128i cdgh = initial_words(2, 3, 6, 7);
  for (uint32_t index = 0; index < message.blocks(); ++index) {
    const __m128i abef_before = abef;
    const __m128i cdgh_before = cdgh;
    __m128i quads[4];
    KS_UNROLL
    for (size_t i = 0; i < 16; ++i) {
      __m128i& quad = quads[i % 4];
      if (i < 4) {
        quad = _mm_shuffle_epi8(load(message.block(index) + 16 * i), swap_words);
      } else {
        const __m128i seven_back = _mm_alignr_epi8(quads[(i + 3) % 4], quads[(i + 2) % 4], 4);
        quad = _mm_add_epi32(_mm_sha256msg1_epu32(quad, quads[(i + 1) % 4]), seven_back);
        quad = _mm_sha256msg2_epu32(quad, quads[(i + 3) % 4]);
      }
      const __m128i inputs = _mm_add_epi32(quad, load(&kSha256Constants[4 * i]));
      cdgh = _mm_sha256rnds2_epu32(cdgh, abef, inputs);
      abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_unpackhi_epi64(inputs, inputs));
    }
    abef = _mm_add_epi32(abef, abef_before);
    cdgh = _mm_add_epi32(cdgh, cdgh_before);
  }
  auto* halves = reinterpret_cast<__m128i*>(out);
  _mm_storeu_si128(halves, _mm_shuffle_epi8(_mm_unpackhi_epi64(cdgh, abef), reverse));
  _mm_storeu_si128(halves + 1, _mm_shuffle_epi8(_mm_unpacklo_epi64(cdgh, abef), reverse));
}

}  // namespace

bool digest_with_sha_instructions(Digest digest, TextKeys keys, size_t count, uint8_t* out) {
  static const bool present = has_sha_instructions();
  if (!present || digest != Digest::sha256) return false;
  // Padding a key ahead keeps its stores clear of the loads.
  PaddedMessage messages[2];
  for (size_t i = 0; i <= count; ++i) {
    if (i < count) messages[i % 2].assign<Sha256>(keys[i]);
    if (i > 0) sha256(messages[(i - 1) % 2], out + (i - 1) * digest_bytes(digest));
  }
  return true;
}

}  // namespace keysieve

#else

bool keysieve::digest_with_sha_instructions(Digest, TextKeys, size_t, uint8_t*) { return false; }

#endif
