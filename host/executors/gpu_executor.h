// Runs a query on a GPU. Text crosses the bus once, and fingerprints stay on the device while they
// fit: in a hash table if each batch can be answered as it arrives, and otherwise in an array.
#pragma once

#include "host/executors/local_executor.h"

namespace keysieve {

class GpuExecutor final : public LocalExecutor {
 public:
  explicit GpuExecutor(Engine& engine) : LocalExecutor(engine) {}

  void insert(KeySequence& keys, Filter& filter) override;

 private:
  Totals group_equal_keys(const GroupQuery& query) override;
  // For QueryMode::two_pass. Returns false, before it has emitted anything, if the keys do not fit.
  bool try_group_resident_keys(const GroupQuery& query);
};

}  // namespace keysieve
