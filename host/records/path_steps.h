// The steps of a dotted path that select elements of an array.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace keysieve {

inline constexpr std::string_view kWildcardStep = "*";

// Removes the first step from `path`, and returns it.
inline std::string_view pop_step(std::string_view& path) {
  const std::string_view step = path.substr(0, path.find('.'));
  path.remove_prefix(std::min(step.size() + 1, path.size()));
  return step;
}

// A negative index counts from the end.
inline std::optional<int64_t> parse_index_step(std::string_view step) {
  int64_t index = 0;
  const auto [end, error] = std::from_chars(step.begin(), step.end(), index);
  return error == std::errc() && end == step.end() ? std::optional(index) : std::nullopt;
}

// Nothing if `index` lies outside an array of `size` elements.
inline std::optional<size_t> resolve_index(int64_t index, size_t size) {
  const size_t offset = static_cast<size_t>(index) + (index < 0 ? size : 0);
  return offset < size ? std::optional(offset) : std::nullopt;
}

}  // namespace keysieve
