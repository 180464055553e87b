#include "host/runtime/text.h"

#include <fmt/format.h>

#include <array>

#include "host/runtime/memory.h"

namespace keysieve {

std::string quote(std::string_view text, size_t longest) {
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string with_commas(uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string byte_size(uint64_t bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1024; value /= 1024) ++unit;
  return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : 1, kUnits.at(unit));
}

std::string memory_option(uint64_t bytes) {
  return fmt::format("--memory {}M", round_up(bytes, kMiB) / kMiB);
}

}  // namespace keysieve
