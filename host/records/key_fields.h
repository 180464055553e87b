// The fields of a key, as --key spells them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace keysieve {

inline constexpr size_t kMaxKeyFields = 64;

struct KeyField {
  std::string name;                // without its quotes
  std::optional<uint64_t> number;  // if it is a bare number, which in a table is a position
};

// Throws UsageError.
std::vector<KeyField> parse_key_fields(const std::vector<std::string>& spelled,
                                       std::string_view option = "--key");

// The most JSON paths that lie within each other, and so repeat one value in a key.
size_t deepest_overlap(const std::vector<KeyField>& fields);

}  // namespace keysieve
