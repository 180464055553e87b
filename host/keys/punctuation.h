// Decides by its context whether a punctuation mark is a token or only separates tokens.
#pragma once

#include "host/simd/token_scan.h"

namespace keysieve {

// Replaces each mark that is a sign, an operator or part of a number with a symbol byte. `text` is
// the result of append_token_text(), followed by a space.
void encode_significant_punctuation(MutableBytes text, const TokenScans& scans);

}  // namespace keysieve
