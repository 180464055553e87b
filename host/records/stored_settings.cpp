#include "host/records/stored_settings.h"

#include <fmt/format.h>

#include <ranges>

#include "host/keys/unicode.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {

StoredSettings StoredSettings::of(const KeySettings& settings) {
  return {static_cast<uint8_t>(settings.type), static_cast<uint8_t>(settings.ignore_case),
          static_cast<uint8_t>(settings.trim),
          static_cast<uint8_t>(settings.url ? settings.url_version : 0),
          settings.ignore_case ? kCaseFoldingVersion : 0};
}

std::optional<KeySettings> StoredSettings::settings() const {
  if (type > static_cast<uint8_t>(KeyType::i64) || ignore_case > 1 || trim > 1 ||
      url > KeySettings().url_version)
    return std::nullopt;
  KeySettings decoded{static_cast<KeyType>(type), ignore_case != 0, trim != 0, url != 0};
  if (decoded.url) decoded.url_version = url;
  return decoded;
}

void StoredSettings::check_case_folding(const std::string& name) const {
  if (ignore_case == 0 || unicode_version == kCaseFoldingVersion) return;
  throw Error(fmt::format("{} folds case by Unicode {}.{}, which needs a newer keysieve", name,
                          unicode_version >> 16, unicode_version >> 8 & 0xff));
}

std::vector<uint64_t> stored_words(const KeySettings& settings, const ColumnOrders& columns) {
  std::vector<uint64_t> words;
  if (settings.url) {
    std::string names;
    for (const std::string& name : settings.dropped_params) names += name + '\0';
    words.resize(1 + round_up(names.size(), 8) / 8);
    words[0] = words.size() - 1;
    std::ranges::copy(names, to_mutable_bytes(std::span(words).subspan(1)).begin());
  }
  words.append_range(columns.words());
  return words;
}

std::optional<ColumnOrders> read_stored_words(std::span<const uint64_t> words,
                                              KeySettings& settings) {
  if (!settings.url) return ColumnOrders::from_words(words);
  if (words.empty() || words[0] >= words.size()) return std::nullopt;
  for (const auto name : std::views::split(to_text(to_bytes(words.subspan(1, words[0]))), '\0')) {
    if (!name.empty()) settings.dropped_params.emplace(name.begin(), name.end());
  }
  std::optional<ColumnOrders> columns = ColumnOrders::from_words(words.subspan(1 + words[0]));
  return columns && std::ranges::equal(stored_words(settings, *columns), words) ? columns
                                                                                : std::nullopt;
}

KeySettings adopt_url_version(KeySettings settings, const KeySettings& saved) {
  if (settings.url && saved.url) settings.url_version = saved.url_version;
  return settings;
}

std::string describe(const KeySettings& settings) {
  std::string options = fmt::format("--type {}{}{}{}", name_of(settings.type),
                                    settings.ignore_case ? " --ignore-case" : "",
                                    settings.trim ? " --trim" : "", settings.url ? " --url" : "");
  if (settings.url_version != KeySettings().url_version)
    options += fmt::format(" (rules of version {})", settings.url_version);
  for (const std::string& name : settings.dropped_params) options += " --drop-param " + quote(name);
  return options;
}

Input with_settings_of(const std::string& name, const KeySettings& saved, Input input) {
  const KeySettings& asked = input.settings;
  if ((asked.type != KeyType::text && asked.type != saved.type) ||
      (asked.ignore_case && !saved.ignore_case) || (asked.trim && !saved.trim) ||
      (asked.url && !saved.url) ||
      (!asked.dropped_params.empty() && asked.dropped_params != saved.dropped_params)) {
    throw Error(
        fmt::format("{} was built with {}, and this job asks for {}; leave these options out, and "
                    "its own apply",
                    name, describe(saved), describe(asked)));
  }
  input.settings = saved;
  return input;
}

}  // namespace keysieve
