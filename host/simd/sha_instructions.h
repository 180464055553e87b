// SHA-256 through x86's SHA instructions.
#pragma once

#include "kernels/keys.h"
#include "keysieve/digest.h"

namespace keysieve {

// Returns false, having done nothing, unless x86's SHA instructions are present and the faster
// route.
bool digest_with_sha_instructions(Digest digest, TextKeys keys, size_t count, uint8_t* out);

}  // namespace keysieve
