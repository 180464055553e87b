// What a file's first bytes say of its content.
#pragma once

#include "host/io/byte_stream.h"
#include "host/io/file_names.h"

namespace keysieve {

enum class Content { text, compressed, utf8_mark, utf16, utf32, foreign };

struct Signature {
  std::string_view bytes;  // '?' matches any byte but LF
  Content content;
  std::string_view description = {};  // of what is refused, with advice
  Compression compression = Compression::none;
};

inline constexpr size_t kLongestSignature = 16;

Signature compute_signature(Bytes start);
// Waits for more only while the answer depends on it, so a slow pipe's first record isn't held up.
Signature sniff(BufferedStream& stream);
// Whether the bytes are the start of this compression's signature, and end within it.
bool ends_within_signature(Compression compression, Bytes all);
// Whether they have control characters that no text has.
bool looks_binary(Bytes start, uint8_t terminator);

}  // namespace keysieve
