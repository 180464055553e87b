// A job's input files, in a format that knows how to read them.
#pragma once

#include <map>
#include "host/records/record_input.h"

namespace keysieve {

class Dataset : public Sources {
 public:
  explicit Dataset(Sources sources) : Sources(std::move(sources)) {}
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  virtual ~Dataset() = default;

  // Inputs that one job reads, one after another, each add theirs.
  virtual void add_costs(InputCosts& costs) const = 0;
  // The type that its keys may take in a job where they meet no others.
  virtual KeyType get_native_key_type() const { return input.settings.type; }
  // Throws Error if equal values of this and the other dataset's key would mean different things.
  virtual void validate_comparable(const Dataset& /*other*/) const {}
  // Where a file can be cut into about so many chunks, which may be nowhere.
  virtual std::vector<uint64_t> cuts(size_t file, uint64_t chunks) const = 0;
  // `added_column_name` is a column or member that the job adds to each record.
  virtual std::unique_ptr<RecordInput> open_record_input(
      Engine& engine, std::string added_column_name = {}) const = 0;
};

inline InputCosts get_input_costs(const Dataset& input, const Dataset* other = nullptr) {
  InputCosts costs{.estimated_bytes = 0, .copies = 0};
  input.add_costs(costs);
  if (other != nullptr) other->add_costs(costs);
  return costs;
}

// In a pass of its own, on the CPU.
inline uint64_t count_records(const Dataset& dataset, Resources resources) {
  resources.device = DeviceChoice::cpu;
  Engine engine(resources, {get_input_costs(dataset)});
  return dataset.open_record_input(engine)->count_records();
}

}  // namespace keysieve
