// Counts set bits with vector code.
#pragma once

#include <span>

#include "host/simd/instruction_set.h"
#include "kernels/counters.h"
#include "kernels/filter.h"

namespace keysieve {

// In every `stride`th block.
uint64_t count_set_bits(std::span<const Block> blocks, size_t stride);

struct CellCounts {
  uint64_t low;
  uint64_t high;
};
// Of an even number of pairs.
CellCounts count_set_cells(InstructionSet set, std::span<const CounterPair> pairs);

}  // namespace keysieve
