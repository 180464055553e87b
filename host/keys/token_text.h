// Normalizes a text to the form in which kernels/tokens.h finds its tokens.
// docs/near-duplicates.md defines a token.
#pragma once

#include "host/runtime/bytes.h"
#include "host/simd/token_scan.h"

namespace keysieve {

enum class TokenSet : uint8_t { words, words_and_symbols };

// Applies NFKC and case folding to the padded `text`, and removes default-ignorable characters.
// Beyond ASCII, quotes and dashes become ASCII ones, a character that is a token alone gets spaces
// around it, and one that is no part of a token becomes a space. Returns false, having appended
// only a part, if `out` would grow past `max_bytes`.
bool append_token_text(Bytes text, TokenSet token_set, const TokenScans& scans, size_t max_bytes,
                       ByteBuffer& out);

}  // namespace keysieve
