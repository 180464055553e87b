#include "host/jobs/filter_sizing.h"

namespace keysieve {

FilterSizing closed_by(uint64_t records, FilterSizing sizing) {
  if (is_open(sizing)) sizing.capacity = std::max<uint64_t>(records, 1);
  return sizing;
}

void validate_sizing(const FilterSizing& sizing, const Dataset& dataset) {
  check_sizing(sizing);
  if (is_open(sizing) && !dataset.bytes())
    throw UsageError(
        "a pipe's records cannot be counted in advance; give the expected number of distinct "
        "keys with --capacity");
}

SizedFilter::SizedFilter(FilterKind kind, FilterSizing sizing, const Dataset& dataset,
                         const Resources& resources) {
  const auto start = std::chrono::steady_clock::now();
  validate_sizing(sizing, dataset);
  if (is_open(sizing)) sizing = closed_by(count_records(dataset, resources), sizing);
  spec_ = make_filter_spec(kind, sizing, dataset.input.settings);
  time_ = std::chrono::steady_clock::now() - start;
}

Summary SizedFilter::with_its_time(Summary summary) const {
  summary.seconds += time_.count();
  summary.phase_seconds.reading += time_.count();
  return summary;
}

}  // namespace keysieve
