// What a filter adds to a memory plan.
#pragma once

#include "host/engine/plan.h"
#include "host/filter/filter_spec.h"

namespace keysieve {

inline MemoryRequirements with_filter(MemoryRequirements requirements, const FilterSpec& spec) {
  constexpr size_t kBytesPerVisit = 18;
  requirements.hash_key = hash_key_from_seed(spec.seed);
  requirements.filter_bytes = spec.shape.bytes();
  requirements.extra_bytes_per_record += kBytesPerVisit * (spec.shape.probe_count() - 1);
  return requirements;
}

}  // namespace keysieve
