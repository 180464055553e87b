#include "host/keys/typed_value.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "host/keys/score_text.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

template <class Float>
bool append_float(std::string_view text, ByteBuffer& out) {
  Float value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return false;
  if (!std::isnan(value)) out.append(fmt::format("{}", value == 0 ? 0 : value));
  return true;
}

bool append_boolean(std::string_view text, ByteBuffer& out) {
  const std::string lower = ascii_lower(text);
  const bool is_true = lower == "true" || lower == "t" || lower == "1";
  if (!is_true && lower != "false" && lower != "f" && lower != "0") return false;
  out.append(is_true ? "true" : "false");
  return true;
}

// Removes the zeros at the end of a fraction, and then a final point.
std::string_view trim_fraction(std::string_view text) {
  if (!text.contains('.') || text.find_first_not_of("-0123456789.") < text.size()) return text;
  text = text.substr(0, text.find_last_not_of('0') + 1);
  return text.substr(0, text.size() - (text.size() > 1 && text.ends_with('.') ? 1 : 0));
}

}  // namespace

std::string_view get_type_name(ValueType type) {
  constexpr std::array kNames{"string", "integer", "decimal",      "float",
                              "double", "boolean", "date or time", "nested or interval"};
  return kNames.at(std::to_underlying(type));
}

bool append_canonical_value(ValueType type, std::string_view text, ByteBuffer& out) {
  if (type == ValueType::float32) return append_float<float>(text, out);
  if (type == ValueType::float64) return append_float<double>(text, out);
  if (type == ValueType::boolean) return append_boolean(text, out);
  const bool is_scored = type == ValueType::decimal || type == ValueType::temporal;
  if (const std::optional<TextScore> score = is_scored ? get_score(text, false) : std::nullopt) {
    out.append(fmt::format("\1{:x}", score->value));
    return true;
  }
  if (type == ValueType::temporal) return false;
  // A decimal may have more digits than a score.
  out.append(type == ValueType::integer || type == ValueType::decimal ? trim_fraction(text) : text);
  return true;
}

}  // namespace keysieve
