// Filter updates and look-ups, a whole block at a time.
#pragma once

#include <span>

#include "host/simd/instruction_set.h"
#include "kernels/filter.h"

namespace keysieve {

struct RecordVisit {
  BlockProbe visit;
  uint32_t record;
};

// Where `is_new` is not null, sets the byte of each record that brings a new bit.
void insert_probes(InstructionSet set, Block* blocks, bool counts,
                   std::span<const RecordVisit> probe_count, uint8_t* is_new);

void query_blocks(InstructionSet set, const Block* blocks, FilterShape shape,
                  std::span<const Fingerprint> keys, uint8_t* matches);

// A shape with its divisions done.
struct SingleKeyShape : FilterShape {
  explicit SingleKeyShape(FilterShape shape) : FilterShape(shape) {
    for (uint32_t visit = 0; visit < probe_count(); ++visit) bits[visit] = count_probe_bits(visit);
  }

  uint32_t bits[kMaxHashes / kBlockWords]{};
};

// Returns how the key matched, before any insert.
uint8_t probe_single_key(InstructionSet set, Block* blocks, const SingleKeyShape& shape,
                         Fingerprint key, bool inserts);

// A filter of one block, for a few keys that their first halves have brought together.
void add_to_block(InstructionSet set, std::span<const Fingerprint> keys, uint32_t* words);
bool block_contains(InstructionSet set, const uint32_t* words, Fingerprint key);

}  // namespace keysieve
