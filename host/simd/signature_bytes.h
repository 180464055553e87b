// Reduces MinHash values to the bytes of a signature.
#pragma once

#include <cstdint>

#include "host/simd/instruction_set.h"

namespace keysieve {

// Writes bits `shift` to `shift + 7` of each of the kMinHashes values, after scrambling it.
void write_signature_bytes(InstructionSet set, const uint32_t* min_hashes, int shift,
                           uint8_t* bytes);

}  // namespace keysieve
