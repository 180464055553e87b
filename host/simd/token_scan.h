// Vector loops of the tokenizer. All texts are padded.
#pragma once

#include "host/runtime/bytes.h"
#include "host/simd/instruction_set.h"

namespace keysieve {

struct TokenScans {
  // Copies the ASCII prefix of `text` to the padded `out` in lower case, and returns its size.
  size_t (*copy_ascii_prefix)(Bytes text, uint8_t* out);
  // Returns the offset of the first punctuation mark whose context may make it a token, or the
  // size.
  size_t (*find_ambiguous_punctuation)(Bytes text);
};

TokenScans get_token_scans(InstructionSet set);

}  // namespace keysieve
