// Finds line ends on the device, so that the host only counts them and no offsets cross the bus.
#pragma once

#include "kernels/keys.h"

namespace keysieve {

// A thread for each segment of the line index. The text is padded.
struct ListLines {
  const uint8_t* text;
  const uint32_t* line_index;
  uint32_t* starts;  // of each line, and the end of the last
  uint32_t text_bytes;
  uint8_t terminator;

  KS_HD void operator()(size_t segment) const {
    constexpr uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f;
    if (segment == 0) starts[0] = 0;
    uint32_t line_count = line_index[segment];
    const uint32_t end_line_count = line_index[segment + 1];
    // The index ends the loop, so bytes past the text never count.
    for (auto offset = static_cast<uint32_t>(segment * kLineSegmentBytes);
         line_count < end_line_count && offset < text_bytes; offset += 8) {
      const uint64_t word =
          load_eight_bytes(text + offset) ^ uint64_t { 0x0101010101010101 } * terminator;
      // The high bit of each byte that is zero.
      uint64_t matches = ~(((word & kLowBits) + kLowBits) | word | kLowBits);
      for (; matches != 0 && line_count < end_line_count; matches &= matches - 1)
        starts[++line_count] = offset + lowest_bit(matches) / 8 + 1;
    }
  }
};

}  // namespace keysieve
