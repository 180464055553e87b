// Finds fields in one JSON text, and checks the rest of it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/keys/json_text.h"
#include "host/runtime/bytes.h"

namespace keysieve {

// Invalid UTF-8, lone surrogate escapes, numbers of any size, and Python's NaN and Infinity are all
// accepted, as scraped data has them.
class JsonFields {
 public:
  // At most 64 dotted paths. A top-level member called `forbidden` is an error.
  JsonFields(std::vector<std::string> paths, std::string forbidden);
  ~JsonFields();

  // For a parser that is about to index a long record, and will be destroyed after it.
  void map_memory();

  // Each path's value as it is spelled in the padded text, or nothing where it is absent. The last
  // of several members with one name counts. Throws Error for text that is not JSON, but may
  // leave a bad escape in a string that it returns to append_unescaped.
  // A line end must follow the text.
  std::span<const Bytes> find(Bytes text);

 private:
  class Walk;
  std::unique_ptr<Walk> walk_;
};

// Text as a JSON string.
void append_json_string(std::string_view text, ByteBuffer& out);

}  // namespace keysieve
