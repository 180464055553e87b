#include "host/keys/score_text.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "host/runtime/text.h"

namespace keysieve {
namespace {

// A number is 0.DIGITS times a power of ten, and the two share 127 bits.
constexpr int kSignificantDigits = 34;
constexpr int64_t kExponents = 8000;  // on either side of zero
constexpr __uint128_t kScoreOfZero = __uint128_t{1} << 127;
constexpr int kSecondDigits = 18;  // of its fraction

constexpr auto kPowersOfTen = [] {
  std::array<__uint128_t, kSignificantDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool at_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }
  int take_digit() {
    const int digit = rest_[0] - '0';
    rest_.remove_prefix(1);
    return digit;
  }
  bool take(char letter) {
    const bool found = rest_.starts_with(letter);
    if (found) rest_.remove_prefix(1);
    return found;
  }
  bool take(std::string_view word) {
    const bool found = rest_.starts_with(word);
    if (found) rest_.remove_prefix(word.size());
    return found;
  }
  // 1, -1, or 0 if there is none.
  int take_sign() { return take('-') ? -1 : static_cast<int>(take('+')); }

  // Exactly so many digits, whose value is at most `max_value`.
  int take_field(int digits, int max_value) {
    int value = 0;
    for (; digits > 0 && at_digit(); --digits) value = 10 * value + take_digit();
    require(digits == 0 && value <= max_value);
    return value;
  }
  void require(bool condition) { sound_ &= condition; }
  bool has_read_all() const { return sound_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool sound_ = true;
};

// The leading digits of a run. Those after them must be zeros.
struct Digits {
  __uint128_t value = 0;
  int count = 0;

  void take_from(Cursor& text, int max_value) {
    while (text.at_digit()) {
      const int digit = text.take_digit();
      if (count == max_value) {
        text.require(digit == 0);
        continue;
      }
      value = 10 * value + static_cast<unsigned>(digit);
      ++count;
    }
  }
  __uint128_t filled_to(int digits) const {
    return value * kPowersOfTen[static_cast<size_t>(digits - count)];
  }
};

int64_t take_exponent(Cursor& text) {
  if (!text.take('e') && !text.take('E')) return 0;
  const int sign = text.take_sign();
  text.require(text.at_digit());
  int64_t exponent = 0;
  while (text.at_digit()) exponent = std::min(10 * exponent + text.take_digit(), int64_t{1} << 40);
  return sign < 0 ? -exponent : exponent;
}

std::optional<TextScore> number_score(Cursor text, bool allows_decimal_comma) {
  const bool negative = text.take_sign() < 0;
  const auto score = [&](int64_t exponent, __uint128_t digits, ScoreKind kind) {
    const __uint128_t size =
        static_cast<uint64_t>(exponent + kExponents) * kPowersOfTen[kSignificantDigits] + digits;
    return TextScore{negative ? kScoreOfZero - size : kScoreOfZero + size, kind};
  };
  if (!text.at_digit()) {
    const std::string word = ascii_lower(text.rest());
    // Infinity ranks beyond numbers and dates alike.
    if (word == "inf" || word == "infinity")
      return TextScore{negative ? 1 : ~__uint128_t{1}, ScoreKind::infinite};
  }

  bool has_digits = text.at_digit();
  while (text.take('0')) {
  }
  Digits digits;
  int64_t exponent = std::ssize(text.rest());
  digits.take_from(text, kSignificantDigits);
  exponent -= std::ssize(text.rest());

  ScoreKind kind = text.take('.') ? ScoreKind::with_point : ScoreKind::whole_number;
  if (kind != ScoreKind::with_point && allows_decimal_comma && text.take(','))
    kind = ScoreKind::with_comma;
  has_digits |= text.at_digit();
  while (digits.count == 0 && text.take('0')) --exponent;
  digits.take_from(text, kSignificantDigits);

  exponent += take_exponent(text);
  if (!has_digits || !text.has_read_all()) return std::nullopt;
  if (digits.count == 0) return TextScore{kScoreOfZero, kind};
  if (std::abs(exponent) > kExponents) return std::nullopt;
  return score(exponent, digits.filled_to(kSignificantDigits), kind);
}

// In minutes. BigQuery writes " UTC", and git " +0100".
int take_offset(Cursor& text) {
  if (text.take('Z') || text.take('z') || text.take(" UTC")) return 0;
  const int sign = text.take(" +") ? 1 : text.take(" -") ? -1 : text.take_sign();
  if (sign == 0) return 0;
  const int hours = text.take_field(2, 23);
  return sign * (60 * hours + (text.take(':') || text.at_digit() ? text.take_field(2, 59) : 0));
}

// A minute has room for a leap second.
__uint128_t instant(int64_t minutes, int second, __uint128_t fraction) {
  constexpr int64_t kBeforeYearZero = int64_t{2'000'000'000} * 366 * 24 * 60;
  const auto seconds = static_cast<uint64_t>((minutes + kBeforeYearZero) * 61 + second);
  return seconds * kPowersOfTen[kSecondDigits] + fraction;
}

// `extended` times have colons.
__uint128_t take_time(Cursor& text, bool extended, int64_t day) {
  const auto has_more = [&] { return extended ? text.take(':') : text.at_digit(); };
  const int hour = text.take_field(2, 24);
  int minute = 0;
  int second = 0;
  Digits fraction;
  if (has_more()) {
    minute = text.take_field(2, 59);
    if (has_more()) {
      second = text.take_field(2, 60);
      if (text.take('.') || text.take(',')) {
        text.require(text.at_digit());
        fraction.take_from(text, kSecondDigits);
      }
    }
  }
  text.require(hour < 24 || (minute == 0 && second == 0 && fraction.value == 0));
  const int64_t minutes = (day * 24 + hour) * 60 + minute - take_offset(text);
  return instant(minutes, second, fraction.filled_to(kSecondDigits));
}

// A year has four digits, or in a whole date with hyphens a sign and up to nine.
int take_year(Cursor& text) {
  const int sign = text.take_sign();
  const size_t digit_count =
      std::min(text.rest().find_first_not_of("0123456789"), text.rest().size());
  const std::string_view month_and_day = text.rest().substr(digit_count);
  const bool is_expanded = digit_count >= 3 && digit_count <= 9 && (sign != 0 || digit_count > 4) &&
                           month_and_day.size() >= 6 && month_and_day[0] == '-' &&
                           month_and_day[3] == '-';
  text.require(is_expanded || sign == 0);
  const int year = text.take_field(is_expanded ? static_cast<int>(digit_count) : 4, 999'999'999);
  return sign < 0 ? -year : year;
}

std::optional<TextScore> date_score(Cursor text) {
  // The calendar repeats every 400 years, and std::chrono's ends after 32,767.
  constexpr int64_t kDaysPerEra = 146'097;
  const int full_year = take_year(text);
  const std::chrono::year year(full_year % 400);
  const bool extended = text.take('-');
  const std::chrono::month month(static_cast<unsigned>(text.take_field(2, 12)));
  const bool has_day = !extended || text.take('-');
  const std::chrono::year_month_day date = year / month / (has_day ? text.take_field(2, 31) : 1);
  if (!date.ok()) return std::nullopt;
  const int64_t day =
      std::chrono::sys_days(date).time_since_epoch().count() + full_year / 400 * kDaysPerEra;
  const bool has_time = has_day && (text.take('T') || text.take('t') || text.take(' '));
  const __uint128_t value =
      has_time ? take_time(text, extended, day) : instant(day * 24 * 60, 0, 0);
  return text.has_read_all() ? std::optional(TextScore{value, ScoreKind::date}) : std::nullopt;
}

std::optional<TextScore> time_score(Cursor text) {
  const __uint128_t value = take_time(text, true, 0);
  return text.has_read_all() ? std::optional(TextScore{value, ScoreKind::time_of_day})
                             : std::nullopt;
}

}  // namespace

std::optional<TextScore> get_score(std::string_view text, bool allows_decimal_comma) {
  std::optional<TextScore> score = number_score(Cursor(text), allows_decimal_comma);
  if (!score)
    score = text.size() > 2 && text[2] == ':' ? time_score(Cursor(text)) : date_score(Cursor(text));
  return score;
}

}  // namespace keysieve
