// The false-positive rate of a blocked filter, and the size that keeps a promise.
#pragma once

#include <map>
#include <vector>

#include "kernels/filter.h"

namespace keysieve {

// Blocks receive a Poisson number of visits, so some are fuller than others.
class ErrorModel {
 public:
  explicit ErrorModel(uint32_t hashes);

  double error(uint64_t blocks, double keys) const;

 private:
  // For each visit, the terms of its inclusion-exclusion sum: rate to signed multiplicity.
  std::vector<std::map<double, int>> job_spec_;
};

// The share of bits that so many keys set, and its inverse.
double expected_fill(FilterShape shape, double keys);
double keys_from_fill(FilterShape shape, double fill);

// Filters with fewer visits are faster, so this takes the fewest that stay within 1.2 times the
// classic size. Within its capacity the filter's fill never suggests twice the error. No blocks
// means that no filter is large enough.
FilterShape choose_shape(uint64_t capacity, double error);

}  // namespace keysieve
