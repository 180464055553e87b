// Everything about a filter but its bits.
#pragma once

#include "kernels/filter.h"
#include "keysieve/filter.h"

namespace keysieve {

struct FilterSpec {
  FilterShape shape{};
  uint64_t seed = 0;
  KeySettings settings;
  uint64_t capacity = 0;  // zero, like the error, if nothing is promised
  double error = 0;

  // `set_bits` counts the low bits of a counter filter.
  FilterInfo describe(double set_bits) const;
  // An estimate of the keys in the filter that errs high.
  uint64_t max_keys(uint64_t set_bits) const;
  // Throws if the fill shows that the error has doubled. It holds at most `bound` keys.
  void check_fill(uint64_t set_bits, uint64_t bound, const std::string& name) const;

  bool operator==(const FilterSpec&) const = default;
};

// Throws UsageError for options that don't go together.
void check_sizing(const FilterSizing& sizing);
// The sizing has its capacity, or its bits.
FilterSpec make_filter_spec(FilterKind kind, const FilterSizing& sizing,
                            const KeySettings& settings);

}  // namespace keysieve
