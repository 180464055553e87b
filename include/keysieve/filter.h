// Saved Bloom and counter filters. What jobs.h says of jobs holds for these too.
#pragma once

#include "keysieve/options.h"

namespace keysieve {

enum class FilterKind { bloom, counter };

// Either a capacity and an error, or bits and hashes, which promise no error.
struct FilterSizing {
  std::optional<uint64_t> capacity;  // by default the number of records
  std::optional<double> error;       // by default 1e-6
  std::optional<uint64_t> bits;
  std::optional<unsigned> hashes;
  uint64_t seed = 0;
};

struct FilterInfo {
  FilterKind kind = FilterKind::bloom;
  uint64_t bytes = 0;  // of the file
  uint64_t bits = 0;   // or cells, in a counter filter
  unsigned hashes = 0;
  uint64_t seed = 0;
  KeySettings settings;
  std::optional<uint64_t> capacity;
  std::optional<double> promised_error;
  double fill = 0;                         // the share of bits that are set
  std::optional<uint64_t> estimated_keys;  // absent when every bit is set
  double estimated_error = 0;
};

// The filter as it would be at its capacity.
FilterInfo plan_filter(FilterKind kind, const FilterSizing& sizing);
// Reads and checks the whole file.
FilterInfo filter_info(const std::string& path);

Summary build_filter(const Input& input, const std::string& path, FilterKind kind,
                     const FilterSizing& sizing, const Resources& resources = {});

// These two take their key settings from the file, and refuse an input that asks for others.
// `new_records` receives the records that were new to the filter, before it is saved.
Summary add_to_filter(const std::string& path, const Input& input,
                      const std::optional<Output>& new_records = {},
                      const Resources& resources = {});

enum class FilterQuery { present, absent, repeated, mark };
Summary query_filter(const std::string& path, const Input& input, FilterQuery query,
                     const Output& output = {}, const Resources& resources = {});

Summary merge_filters(const std::vector<std::string>& paths, const std::string& output,
                      const Resources& resources = {});

}  // namespace keysieve
