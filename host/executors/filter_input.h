// Reads the keys of a new filter, in this process or on a cluster's workers. The filter's size may
// depend on the number of records, so the engine that holds it starts only after they are counted.
#pragma once

#include "host/records/dataset.h"

namespace keysieve {

class FilterInput {
 public:
  FilterInput() = default;
  FilterInput(const FilterInput&) = delete;
  FilterInput& operator=(const FilterInput&) = delete;
  virtual ~FilterInput() = default;

  // The calls come in this order. The first is optional.
  virtual uint64_t count_records() = 0;
  // `requirements` are those of the filter alone.
  virtual Engine& start_engine(MemoryRequirements requirements) = 0;
  virtual const RecordInput& insert_into(Filter& filter) = 0;
  virtual Summary summary() const = 0;
  virtual void clean_up() {}
};

// Chooses by `resources.workers`.
std::unique_ptr<FilterInput> open_filter_input(const Dataset& dataset, HashKey hash_key,
                                               const std::string& filter_path,
                                               const Resources& resources);

}  // namespace keysieve
