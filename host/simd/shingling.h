// The shingles of many keys, and their MinHash values.
#pragma once

#include "host/runtime/memory.h"
#include "host/simd/instruction_set.h"
#include "kernels/minhash.h"

namespace keysieve {

struct ShingleScratch {
  Scratch<ChunkBoundaries> boundaries;
  Scratch<uint32_t> chunk_first_token;
  Scratch<uint32_t> bounds;
  Scratch<uint32_t> first_token;
  Scratch<uint64_t> words;
  Scratch<uint64_t> shingles;
  Scratch<uint32_t> parts;
  Scratch<uint32_t> min_hashes;
};

// The results lie in the scratch.
Shingles find_shingles(InstructionSet set, TextKeys keys, size_t count, ShingleSpec spec,
                       ShingleScratch& scratch);
const uint32_t* compute_min_hashes(InstructionSet set, Shingles shingles, size_t count,
                                   ShingleSpec spec, ShingleScratch& scratch);

}  // namespace keysieve
