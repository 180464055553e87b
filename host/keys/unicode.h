// Key normalisation. Bytes that are not valid UTF-8 pass through unchanged.
#pragma once

#include "host/runtime/bytes.h"

namespace keysieve {

struct Character {
  int32_t code_point;  // negative for an invalid byte
  size_t size;
};

Character first_of_any_length(Bytes text);

// The text is not empty. Those of three bytes, as Chinese has, may be lone surrogates.
inline Character first_character(Bytes text) {
  const uint8_t lead = text[0];
  if (lead < 0x80) return {lead, 1};
  const auto goes_on = [&](size_t at) { return at < text.size() && text[at] >> 6 == 2; };
  if (lead >> 4 == 0xe && goes_on(2) && goes_on(1)) {
    const int32_t point = (lead & 0xf) << 12 | (text[1] & 0x3f) << 6 | (text[2] & 0x3f);
    if (point >= 0x800) return {point, 3};
  }
  if (lead >= 0xc2 && lead < 0xe0 && goes_on(1)) return {(lead & 0x1f) << 6 | (text[1] & 0x3f), 2};
  return first_of_any_length(text);
}

// Removes characters that have Unicode's White_Space property from both ends.
Bytes trim_white_space(Bytes text);

// Lone surrogates pass, as JSON's escapes make them.
bool is_utf8(Bytes text);
// The same without surrogates, as other programs require.
bool is_strict_utf8(Bytes text);

// Unicode's full case folding. Returns is_utf8(text).
bool append_case_folded(Bytes text, ByteBuffer& out);

// 15.0.0. Saved files depend on the folding, so it stays at this version whatever utf8proc knows.
inline constexpr uint32_t kCaseFoldingVersion = 0x0f0000;

// A lone surrogate is written like any other code point.
uint8_t* write_utf8(uint32_t code_point, uint8_t* out);

}  // namespace keysieve
