// Recognizes UTF-16 and UTF-32 text that has no byte-order mark, so that it can be refused.
#pragma once

#include <string_view>

#include "host/runtime/bytes.h"

namespace keysieve {

inline constexpr size_t kWideTextSampleBytes = 16 * kKiB;

// Returns iconv's name for the encoding of a file that begins with `sample`, or an empty string.
std::string_view detect_wide_encoding(Bytes sample);

}  // namespace keysieve
