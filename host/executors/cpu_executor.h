// Runs a query on the CPU, with a hash table and, when that is full or slower, partitions.
#pragma once

#include "host/executors/local_executor.h"

namespace keysieve {

class CpuExecutor final : public LocalExecutor {
 public:
  explicit CpuExecutor(Engine& engine) : LocalExecutor(engine) {}

  void insert(KeySequence& keys, Filter& filter) override {
    keys.scan([&](Batch& batch) { filter.insert(*batch.keys, batch.sequence_token); });
  }

 private:
  Totals group_equal_keys(const GroupQuery& query) override { return group_by_key(engine_, query); }
};

}  // namespace keysieve
