// Option values. Each parser throws UsageError with the value and the accepted form.
#pragma once

#include <string>
#include <string_view>

#include "keysieve/jobs.h"

namespace keysieve::cli {

// 1000, 1e9, 250M: suffixes are powers of 1,000.
uint64_t parse_count(std::string_view option, std::string_view text);
// 512M, 4G, 1.5GiB: suffixes are powers of 1,024.
uint64_t parse_size(std::string_view option, std::string_view text);
// 90s, 15m, 1.5h, 30d.
Lifetime parse_lifetime(std::string_view option, std::string_view text);
double parse_similarity(std::string_view text);
double parse_probability(std::string_view option, std::string_view text);
// At the commas outside quoted names, which keep their quotes.
std::vector<std::string> split_fields(std::string_view text);
char parse_delimiter(std::string_view text);
TieBreaker parse_keep(std::string_view text);
std::string parse_one_field(std::string_view option, const std::string& text);
void parse_device(std::string_view text, Resources& resources);

}  // namespace keysieve::cli
