#include "host/records/key_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

std::string unquoted(const std::string& spelled, std::string_view option) {
  std::string name;
  for (size_t at = 1; at < spelled.size(); ++at) {
    if (spelled[at] == '"') {
      if (++at == spelled.size()) return name;
      if (spelled[at] != '"') break;
    }
    name += spelled[at];
  }
  throw UsageError(fmt::format(
      "{} has {}, whose quotes do not enclose it; double each quote within a quoted name", option,
      quote(spelled)));
}

KeyField parse_field(const std::string& spelled, std::string_view option) {
  if (spelled.empty()) throw UsageError(fmt::format("{} has an empty name", option));
  if (spelled.starts_with('"')) return {unquoted(spelled, option), std::nullopt};
  uint64_t number = UINT64_MAX;
  const char* end = spelled.data() + spelled.size();
  const bool is_number = std::from_chars(spelled.data(), end, number).ptr == end;
  return {spelled, is_number ? std::optional(number) : std::nullopt};
}

}  // namespace

std::vector<KeyField> parse_key_fields(const std::vector<std::string>& spelled,
                                       std::string_view option) {
  if (spelled.size() > kMaxKeyFields)
    throw UsageError(fmt::format("{} takes at most {} fields", option, kMaxKeyFields));
  std::vector<KeyField> fields;
  for (const std::string& field : spelled) {
    if (std::count(spelled.begin(), spelled.end(), field) > 1)
      throw UsageError(fmt::format("{} names {} twice", option, quote(field)));
    fields.push_back(parse_field(field, option));
  }
  return fields;
}

size_t deepest_overlap(const std::vector<KeyField>& fields) {
  size_t deepest = 1;
  for (const KeyField& inner : fields) {
    const auto holds_it = [&](const KeyField& outer) {
      return (inner.name + ".").starts_with(outer.name + ".");
    };
    deepest = std::max<size_t>(deepest, std::ranges::count_if(fields, holds_it));
  }
  return deepest;
}

}  // namespace keysieve
