// Fingerprints of many keys at once.
#pragma once

#include <span>

#include "host/runtime/memory.h"
#include "host/simd/instruction_set.h"
#include "kernels/fingerprint.h"
#include "kernels/keys.h"

namespace keysieve {

void hash_text_keys(InstructionSet set, HashKey hash_key, TextKeys keys, std::span<Fingerprint> out,
                    Scratch<Fingerprint>& leaves);

void hash_integers(InstructionSet set, HashKey hash_key, IntegerKeys keys,
                   std::span<Fingerprint> out);

}  // namespace keysieve
