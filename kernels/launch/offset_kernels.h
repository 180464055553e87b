// The offsets that a program brings with its text, as Arrow lays them out. A thread an offset.
#pragma once

#include "kernels/atomics.h"
#include "kernels/keys.h"

namespace keysieve {

// Whether key i lies within the text. A negative offset reads as a huge one.
KS_HD bool is_valid_key(IntegerKeys offsets, size_t i, uint64_t text_bytes, uint64_t longest) {
  const uint64_t begin = offsets[i];
  const uint64_t end = offsets[i + 1];
  return begin <= end && end <= text_bytes && end - begin <= longest;
}

struct CheckOffsets {
  IntegerKeys offsets;
  uint64_t text_bytes;
  uint64_t longest;
  uint64_t* first_error;  // inverted, so that zero means none

  KS_HD void operator()(size_t i) const {
    if (!is_valid_key(offsets, i, text_bytes, longest)) atomic_max(first_error, ~uint64_t{i});
  }
};

struct NarrowOffsets {
  IntegerKeys offsets;
  uint64_t first_byte;
  uint32_t* starts;

  KS_HD void operator()(size_t i) const {
    starts[i] = static_cast<uint32_t>(offsets[i] - first_byte);
  }
};

}  // namespace keysieve
