// How a job compares the tokens of its keys. docs/near-duplicates.md specifies each mode.
#pragma once

#include <cstdint>

namespace keysieve {

enum class TokenMode : uint8_t {
  none,            // keys are compared by their bytes
  weighted_parts,  // --near below 1
  sequence,        // --near 1
  words,           // --ngram
};

struct TokenOptions {
  TokenMode mode = TokenMode::none;
  uint32_t min_words = 0;  // for TokenMode::words: a key with fewer becomes one opaque token

  bool is_enabled() const { return mode != TokenMode::none; }
};

}  // namespace keysieve
