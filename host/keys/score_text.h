// Reads numbers and ISO 8601 dates and times as integers that have the same order, exactly.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace keysieve {

enum class ScoreKind : uint8_t {
  whole_number,
  with_point,
  with_comma,
  date,
  time_of_day,
  infinite
};
inline constexpr size_t kScoreKinds = 6;

struct TextScore {
  __uint128_t value;  // neither zero nor all ones
  ScoreKind kind;
};

// Nothing for any other text, and for a number of more than 34 significant digits. A time without
// an offset is in UTC.
std::optional<TextScore> get_score(std::string_view text, bool allows_decimal_comma);

}  // namespace keysieve
