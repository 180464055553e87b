// Chunks of messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace keysieve {

// Users' text in quotes, cut to a readable length, with control characters escaped.
std::string quote(std::string_view text, size_t longest = 4096);

std::string ascii_lower(std::string_view text);

// 1,234,567
std::string with_commas(uint64_t number);

// 1.5 GiB
std::string byte_size(uint64_t bytes);

// A value for --memory that is at least `bytes`.
std::string memory_option(uint64_t bytes);

}  // namespace keysieve
