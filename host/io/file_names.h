// What a file's name says of its content.
#pragma once

#include <optional>
#include <string>

#include "keysieve/options.h"

namespace keysieve {

enum class Compression { none, gzip, zstd, xz, bzip2 };

std::string name_of(Compression compression);

// The last extension of a path in lower case, without the dot, and the same under that of a
// compression.
std::string get_extension(std::string_view path);
std::string get_inner_extension(std::string_view path);
Compression compression_by_extension(std::string_view path);

// Nothing if the name tells no format.
std::optional<Format> format_by_extension(std::string_view path);
// Whether it tells one that keysieve neither reads nor writes.
bool has_foreign_extension(std::string_view path);

}  // namespace keysieve
