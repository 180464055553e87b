// JSON fields, against simdjson's validating parser, which the program does not use.
#include <simdjson.h>

#include "host/formats/json/json_fields.h"
#include "tests/fuzz/fuzz.h"

namespace keysieve {
namespace {

// The decoded strings among the fields, or nothing if the text is refused.
std::optional<std::vector<std::string>> strings_in(Bytes text) {
  static JsonFields fields({"a", "b.a", "b.0", "0"}, "");
  ByteBuffer padded;
  padded.append(text);
  padded.push_back('\n');
  std::vector<std::string> strings;
  try {
    for (const Bytes value : fields.find(padded.bytes().first(text.size()))) {
      ByteBuffer decoded;
      if (to_text(value).starts_with('"'))
        append_unescaped(value.subspan(1, value.size() - 2), decoded);
      strings.emplace_back(to_text(decoded.bytes()));
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return strings;
}

void fuzz(Bytes text) {
  const auto strings = strings_in(text);
  static simdjson::dom::parser parser;
  const simdjson::padded_string copy(to_text(text));
  simdjson::dom::element root;
  const simdjson::error_code error = parser.parse(copy).get(root);
  if (error != simdjson::SUCCESS) {
    const auto has = [&](const char* part) { return to_text(text).contains(part); };
    const bool tolerated = error == simdjson::UTF8_ERROR || error == simdjson::NUMBER_ERROR ||
                           has("NaN") || has("Infinity") || has("\\ud") || has("\\uD");
    return require(!strings || tolerated);
  }
  require(strings.has_value());
  if (!root.is_object()) return;
  std::string_view last;
  for (const auto member : simdjson::dom::object(root)) {
    if (member.key == "a") last = member.value.is_string() ? std::string_view(member.value) : "";
  }
  require(strings->front() == last);
}

}  // namespace
}  // namespace keysieve

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  if (size > 0) keysieve::fuzz({bytes, size});
  return 0;
}
