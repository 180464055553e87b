// Which options go with which format.
#pragma once

#include "keysieve/options.h"

namespace keysieve {

constexpr bool is_delimited(Format format) {
  return format == Format::csv || format == Format::tsv;
}
constexpr bool has_columns(Format format) {
  return is_delimited(format) || format == Format::parquet;
}
constexpr bool has_fields(Format format) { return has_columns(format) || format == Format::jsonl; }

constexpr bool can_be_delimiter(char byte) {
  return byte != 0 && !std::string_view("\"\r\n\xef\xbb\xbf").contains(byte);
}

// 0 where that depends on the records.
inline size_t count_key_fields(const Input& input) {
  return has_fields(input.format) ? input.key.size() : 1;
}

std::string name_of(Format format);

// Throws UsageError.
void check_settings(const KeySettings& settings);
// For an input whose format is decided. Throws UsageError.
void check_options(const Input& input);

}  // namespace keysieve
