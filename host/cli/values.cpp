#include "host/cli/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve::cli {
namespace {

[[noreturn]] void reject_if(std::string_view option, std::string_view text,
                            std::string_view accepted) {
  throw UsageError(fmt::format("{} takes {}, not {}", option, accepted, quote(text, 60)));
}

template <class T>
std::optional<T> whole_text_as(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// A number, times a power of `base` if it ends in K, M, G or T.
std::optional<double> scaled(std::string_view lower, double base) {
  const size_t power = lower.empty() ? 0 : std::string_view("kmgt").find(lower.back()) + 1;
  const std::optional<double> number =
      whole_text_as<double>(lower.substr(0, lower.size() - (power > 0 ? 1 : 0)));
  const double value = number.value_or(-1) * std::pow(base, power);
  return value >= 0 && value < 0x1p63 ? std::optional(value) : std::nullopt;
}

}  // namespace

uint64_t parse_count(std::string_view option, std::string_view text) {
  if (const std::optional<uint64_t> exact = whole_text_as<uint64_t>(text)) return *exact;
  const std::optional<double> value = scaled(ascii_lower(text), 1000);
  if (!value || std::abs(*value - std::round(*value)) > 1e-12 * *value)
    reject_if(option, text, "a whole number such as 1000, 250M or 1e9");
  return static_cast<uint64_t>(std::round(*value));
}

uint64_t parse_size(std::string_view option, std::string_view text) {
  std::string lower = ascii_lower(text);
  if (lower.ends_with('b')) lower.resize(lower.size() - (lower.ends_with("ib") ? 2 : 1));
  const std::optional<double> value = scaled(lower, 1024);
  if (!value || *value < 1) reject_if(option, text, "a size such as 512M or 4G");
  return static_cast<uint64_t>(*value);
}

Lifetime parse_lifetime(std::string_view option, std::string_view text) {
  // An M could be taken for months.
  constexpr std::array kSeconds{1, 60, 3600, 86'400};
  const size_t unit = text.empty() ? kSeconds.size() : std::string_view("smhd").find(text.back());
  const double count = whole_text_as<double>(text.substr(0, text.size() - 1)).value_or(-1);
  if (unit >= kSeconds.size() || !(count >= 0 && count < 1e10))
    reject_if(option, text, "a time in s, m, h or d, such as 90s or 30d");
  return Lifetime(std::llround(count * kSeconds[unit] * 1000));
}

double parse_similarity(std::string_view text) {
  const std::optional<double> value = whole_text_as<double>(text);
  if (!value) reject_if("--near", text, "a similarity from 0.5 to 1, such as 0.8");
  return *value;
}

double parse_probability(std::string_view option, std::string_view text) {
  const std::optional<double> value = whole_text_as<double>(text);
  if (!value) reject_if(option, text, "a probability such as 0.01 or 1e-6");
  return *value;
}

std::vector<std::string> split_fields(std::string_view text) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (const char letter : text) {
    if (letter == ',' && !quoted) {
      fields.emplace_back();
      continue;
    }
    fields.back() += letter;
    if (letter == '"' && fields.back().starts_with('"')) quoted = !quoted;
  }
  return fields;
}

char parse_delimiter(std::string_view text) {
  if (text == "\\t" || text == "tab") return '\t';
  if (text.size() != 1) reject_if("--delimiter", text, "one ASCII character, or tab");
  return text[0];
}

std::string parse_one_field(std::string_view option, const std::string& text) {
  if (text.empty() || split_fields(text).size() != 1) reject_if(option, text, "one field");
  return text;
}

TieBreaker parse_keep(std::string_view text) {
  constexpr std::array<std::string_view, 5> kWords{"first", "last", "none", "max:", "min:"};
  const size_t colon = text.find(':');
  const std::string_view word = text.substr(0, colon == std::string_view::npos ? colon : colon + 1);
  const auto* const found = std::ranges::find(kWords, ascii_lower(word));
  if (found == kWords.end()) reject_if("--keep", text, "first|last|none|max:F|min:F");
  return {static_cast<Keep>(found - kWords.begin()), std::string(text.substr(word.size()))};
}

void parse_device(std::string_view text, Resources& resources) {
  const std::optional<uint16_t> ordinal =
      text.starts_with("gpu:") ? whole_text_as<uint16_t>(text.substr(4)) : std::nullopt;
  resources.gpu = ordinal.value_or(0);
  if (text == "gpu" || ordinal) {
    resources.device = DeviceChoice::gpu;
  } else if (text == "cpu") {
    resources.device = DeviceChoice::cpu;
  } else if (text != "auto") {
    reject_if("--device", text, "auto, cpu, gpu or gpu:N");
  }
}

}  // namespace keysieve::cli
