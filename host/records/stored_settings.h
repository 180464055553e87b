// Key settings as filter files and seen-sets store them.
#pragma once

#include <optional>

#include "host/records/column_orders.h"
#include "keysieve/options.h"

namespace keysieve {

struct StoredSettings {
  uint8_t type;
  uint8_t ignore_case;
  uint8_t trim;
  uint8_t url;               // the version of the URL rules, or 0
  uint32_t unicode_version;  // zero without ignore_case

  static StoredSettings of(const KeySettings& settings);
  // Nothing if a value is out of range. The dropped parameters are among the words.
  std::optional<KeySettings> settings() const;
  // Throws if this program would fold some character differently.
  void check_case_folding(const std::string& name) const;
};

// What has no fixed size: with --url the dropped parameters, and then the column orders.
inline constexpr size_t kMaxStoredWords = ColumnOrders::kMaxWords + 33'000;
std::vector<uint64_t> stored_words(const KeySettings& settings, const ColumnOrders& columns);
// Completes the settings. Nothing if the words are not what stored_words() gives.
std::optional<ColumnOrders> read_stored_words(std::span<const uint64_t> words,
                                              KeySettings& settings);

// Returns `settings` with the URL rules of `saved`, if both have URL keys.
KeySettings adopt_url_version(KeySettings settings, const KeySettings& saved);

// As options: "--type u64 --trim".
std::string describe(const KeySettings& settings);

// For a job that takes its settings from a saved filter or set. Throws if the input asks for
// others.
Input with_settings_of(const std::string& name, const KeySettings& saved, Input input);

}  // namespace keysieve
