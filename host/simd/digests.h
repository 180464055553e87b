// MD5, SHA-1 and SHA-256 of many keys at once.
#pragma once

#include <span>

#include "host/simd/instruction_set.h"
#include "kernels/keys.h"
#include "keysieve/digest.h"

namespace keysieve {

void digest_lines(InstructionSet set, Digest digest, TextKeys keys, size_t count, uint8_t* out);

// Two lower-case digits a byte.
void write_hex(InstructionSet set, std::span<const uint8_t> bytes, uint8_t* out);

}  // namespace keysieve
