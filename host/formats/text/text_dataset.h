// Lines, tables, JSON Lines and raw integers, as a job's input.
#pragma once

#include "host/records/dataset.h"

namespace keysieve {

class TextDataset final : public Dataset {
 public:
  using Dataset::Dataset;

  void add_costs(InputCosts& costs) const override;
  std::vector<uint64_t> cuts(size_t file, uint64_t chunks) const override;
  std::unique_ptr<RecordInput> open_record_input(Engine& engine,
                                                 std::string added_column_name) const override;
};

}  // namespace keysieve
