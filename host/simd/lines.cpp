#include "host/simd/lines.h"

#include <bit>

#include "kernels/keys.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/lines.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "host/simd/dispatch.h"
#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

template <class... Marks>
HWY_INLINE uint64_t mark_bits(std::span<const uint8_t> text, size_t at, Marks... marks) {
  const uint64_t bits = (equal_bits<64>(text.data() + at, marks) | ...);
  const size_t left = text.size() - at;
  return HWY_LIKELY(left >= 64) ? bits : bits & ((uint64_t{1} << left) - 1);
}

// Writes Count ends whether or not there are so many, which costs less than a mispredicted branch.
template <int Count>
HWY_INLINE void write_ends(uint64_t& bits, size_t at, uint32_t* ends) {
  for (int i = 0; i < Count; ++i) {
    ends[i] = static_cast<uint32_t>(at + 1 +
                                    hwy::Num0BitsBelowLS1Bit_Nonzero64(bits | uint64_t{1} << 63));
    asm volatile("");  // vectorising these stores is slower
    bits &= bits - 1;
  }
}

template <class... Marks>
HWY_INLINE size_t find_marks(std::span<const uint8_t> text, uint32_t* ends, Marks... marks) {
  size_t count = 0;
  for (size_t at = 0; at < text.size(); at += 64) {
    uint64_t bits = mark_bits(text, at, marks...);
    uint32_t* out = ends + count;
    count += hwy::PopCount(bits);
    write_ends<2>(bits, at, out);
    for (out += 2; bits != 0; out += 5) write_ends<5>(bits, at, out);
  }
  return count;
}

size_t find_ends(std::span<const uint8_t> text, uint8_t terminator, uint32_t* ends) {
  return find_marks(text, ends, terminator);
}

size_t find_four(std::span<const uint8_t> text, std::array<uint8_t, 4> marks, uint32_t* ends) {
  if (marks[3] == marks[0]) return find_marks(text, ends, marks[0], marks[1], marks[2]);
  return find_marks(text, ends, marks[0], marks[1], marks[2], marks[3]);
}

size_t count_ends(std::span<const uint8_t> text, uint8_t terminator) {
  size_t count = 0;
  for (size_t at = 0; at < text.size(); at += 64) {
    count += hwy::PopCount(mark_bits(text, at, terminator));
  }
  return count;
}

size_t index_ends(std::span<const uint8_t> text, uint8_t terminator, uint32_t* line_index) {
  // A GPU's block is larger than the L2 cache, and hardware prefetching stops at each page.
  constexpr size_t kPrefetchBytes = 8192;
  size_t count = 0;
  size_t at = 0;
  for (; at + kLineSegmentBytes <= text.size(); at += kLineSegmentBytes) {
    *line_index++ = static_cast<uint32_t>(count);
    for (size_t offset = 0; offset < kLineSegmentBytes; offset += 64) {
      hwy::Prefetch(text.data() + std::min(at + offset + kPrefetchBytes, text.size()));
      count += hwy::PopCount(equal_bits<64>(text.data() + at + offset, terminator));
    }
  }
  if (at < text.size()) *line_index++ = static_cast<uint32_t>(count);
  count += count_ends(text.subspan(at), terminator);
  *line_index = static_cast<uint32_t>(count);
  return count;
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

std::span<const uint32_t> find_lines(InstructionSet set, std::span<const uint8_t> text,
                                     uint8_t terminator, size_t max_lines,
                                     Scratch<uint32_t>& starts) {
  constexpr size_t kOverrun = 8;
  uint32_t* out = starts.reserve(max_lines + 1 + kOverrun);
  out[0] = 0;
  return {out, 1 + KS_DISPATCH(set, find_ends)(text, terminator, out + 1)};
}

size_t find_any_of(InstructionSet set, std::span<const uint8_t> text, std::array<uint8_t, 4> marks,
                   uint32_t* ends) {
  return KS_DISPATCH(set, find_four)(text, marks, ends);
}

size_t index_lines(InstructionSet set, std::span<const uint8_t> text, uint8_t terminator,
                   uint32_t* line_index) {
  return KS_DISPATCH(set, index_ends)(text, terminator, line_index);
}

size_t count_lines(InstructionSet set, std::span<const uint8_t> text, uint8_t terminator) {
  return KS_DISPATCH(set, count_ends)(text, terminator);
}

}  // namespace keysieve
#endif
