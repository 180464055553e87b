#include "host/simd/bit_count.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/bit_count.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "host/simd/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

uint64_t count_bits(std::span<const Block> blocks, size_t stride) {
  uint64_t count = 0;
  for (size_t i = 0; i < blocks.size(); i += stride) {
    uint64_t words[sizeof(Block) / 8];
    std::memcpy(words, &blocks[i], sizeof words);
    for (const uint64_t word : words) count += hwy::PopCount(word);
  }
  return count;
}

CellCounts count_cell_bits(std::span<const CounterPair> pairs) {
  CellCounts counts{};
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
    uint64_t words[2];
    std::memcpy(words, &pairs[i], sizeof words);
    counts.low += hwy::PopCount((words[0] & 0xffffffff) | words[1] << 32);
    counts.high += hwy::PopCount(words[0] >> 32 | (words[1] & ~uint64_t{0xffffffff}));
  }
  return counts;
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
uint64_t keysieve::count_set_bits(std::span<const Block> blocks, size_t stride) {
  return KS_DISPATCH(instruction_set_named(""), count_bits)(blocks, stride);
}

keysieve::CellCounts keysieve::count_set_cells(InstructionSet set,
                                               std::span<const CounterPair> pairs) {
  return KS_DISPATCH(set, count_cell_bits)(pairs);
}
#endif
