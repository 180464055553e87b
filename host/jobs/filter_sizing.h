// Sizes the filter of a job that makes one.
#pragma once

#include "host/filter/filter_needs.h"
#include "host/jobs/datasets.h"

namespace keysieve {

// Whether the size waits for the number of records.
inline bool is_open(const FilterSizing& sizing) { return !sizing.capacity && !sizing.bits; }
FilterSizing closed_by(uint64_t records, FilterSizing sizing);
// Throws UsageError.
void validate_sizing(const FilterSizing& sizing, const Dataset& dataset);

// A new filter's size. With none given, the input's records are counted in a pass of their own.
class SizedFilter {
 public:
  SizedFilter(FilterKind kind, FilterSizing sizing, const Dataset& dataset,
              const Resources& resources);

  const FilterSpec& spec() const { return spec_; }
  // Adds that of the counting.
  Summary with_its_time(Summary summary) const;

 private:
  FilterSpec spec_;
  std::chrono::duration<double> time_{};
};

}  // namespace keysieve
