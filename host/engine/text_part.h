// One of the texts of a key that near-duplicate detection weighs separately: a field, or a message
// of a chat.
#pragma once

#include <cstdint>

namespace keysieve {

struct TextPart {
  float weight = 1;             // those of a key are relative to each other
  uint32_t field_salt = 0;      // differs between fields, whose texts must not match each other
  uint16_t message_number = 0;  // from 1 within a chat, or else 0
  // The concatenation of the key's other parts. It takes half of the signature, and has no weight.
  bool is_concatenation = false;
  bool ends_key = false;
};

}  // namespace keysieve
