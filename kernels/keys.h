// Views of a batch of keys, in host or device memory.
#pragma once

#include "kernels/portable.h"

namespace keysieve {

// Text is followed by this many readable bytes, so that loads and copies may run past a key's end.
inline constexpr size_t kPadding = 128;

// A line index has the number of line ends before each segment of a text, and then their total.
inline constexpr size_t kLineSegmentBytes = 256;

KS_HD size_t count_line_segments(size_t text_bytes) {
  return (text_bytes + kLineSegmentBytes - 1) / kLineSegmentBytes;
}

struct KeySpan {
  const uint8_t* bytes;
  uint32_t size;
};

// The bytes of the byte-order marks that a line begins with. Joining files leaves them there.
KS_HD uint32_t leading_marks(const uint8_t* line) {
  uint32_t size = 0;
  while (line[size] == 0xef && line[size + 1] == 0xbb && line[size + 2] == 0xbf) size += 3;
  return size;
}

// Keys that each end in a terminator. In lines, a CR before it and a leading byte-order mark are no
// part of the key.
struct TextKeys {
  const uint8_t* text;
  const uint32_t* starts;  // one more than there are keys
  bool are_lines;
  uint8_t gap = 1;  // 0 for keys that have no terminators

  KS_HD KeySpan operator[](size_t i) const {
    const uint8_t* bytes = text + starts[i];
    const uint32_t size = starts[i + 1] - starts[i] - gap;
    if (!are_lines) return {bytes, size};
    const uint32_t text_size = size - (size > 0 && bytes[size - 1] == '\r' ? 1 : 0);
    if (bytes[0] != 0xef) [[likely]]
      return {bytes, text_size};
    const uint32_t marks = leading_marks(bytes);
    return {bytes + marks, text_size - marks};
  }
};

// An aligned array of integers. A number is the same key at either width.
struct IntegerKeys {
  const void* values;
  uint32_t width;  // 4 or 8 bytes
  bool is_signed;

  KS_HD uint64_t operator[](size_t i) const {
    if (width == 8) return static_cast<const uint64_t*>(values)[i];
    const uint32_t value = static_cast<const uint32_t*>(values)[i];
    return is_signed ? static_cast<uint64_t>(int64_t{static_cast<int32_t>(value)}) : value;
  }

  IntegerKeys from(size_t first) const {
    return {static_cast<const uint8_t*>(values) + first * width, width, is_signed};
  }
};

}  // namespace keysieve
