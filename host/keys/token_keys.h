// Turns the fields of a key into the token text that --near or --ngram compares.
#pragma once

#include <vector>

#include "host/engine/text_part.h"
#include "host/keys/token_options.h"
#include "host/keys/token_text.h"

namespace keysieve {

// A field's index in the key, and its padded text.
using IndexedField = std::pair<uint32_t, Bytes>;

// One thread's.
class TokenKeyBuilder {
 public:
  // Starts a batch, whose keys are appended to `out`. A key may take `max_key_bytes`.
  void begin_batch(TokenOptions options, InstructionSet set, bool is_whole_row,
                   size_t max_key_bytes, ByteBuffer& out);
  // Returns false if the key would exceed its limit.
  bool append_key(std::span<const IndexedField> fields);

  // For TokenMode::weighted_parts: the batch's parts, and their offsets in `out` with one for the
  // end.
  std::span<const TextPart> get_parts() const { return parts_; }
  const uint32_t* finish_part_offsets();

 private:
  void append_text(Bytes text, bool is_json, TokenSet token_set);
  void append_joined_fields(std::span<const IndexedField> fields, TokenSet token_set);
  void append_token_sequence(std::span<const IndexedField> fields);
  void append_words(std::span<const IndexedField> fields);
  void append_weighted_parts(std::span<const IndexedField> fields);
  void split_value(std::string_view value, TextPart part, int depth);
  // Makes the text from `offset` on a part, unless it has no token.
  void end_part(size_t offset, const TextPart& part);
  // Replaces the text from the key's start with one token that encodes `bytes`.
  void replace_with_opaque_token(Bytes bytes);

  TokenOptions options_;
  TokenScans scans_{};
  bool is_whole_row_ = false;
  size_t max_key_bytes_ = 0;
  ByteBuffer* out_ = nullptr;
  ByteBuffer scratch_;
  std::pmr::vector<TextPart> parts_{buffer_memory()};
  std::pmr::vector<uint32_t> part_offsets_{buffer_memory()};

  // Of the current key.
  size_t key_offset_ = 0;
  size_t first_part_ = 0;
  bool exceeds_limit_ = false;
  bool has_split_object_ = false;
};

}  // namespace keysieve
