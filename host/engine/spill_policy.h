// Decides when a table has stopped paying, so that partitions should take the rest of the keys.
#pragma once

#include <vector>

#include "host/engine/engine.h"
#include "host/runtime/cardinality.h"

namespace keysieve {

class SpillPolicy {
 public:
  struct Costs {
    size_t table_bytes;  // its budget
    size_t bytes_per_key;
    size_t bytes_per_entry;
    bool spill_adds_pass;    // partitions would have the job read its input once more
    uint64_t later_records;  // of another input, which they would have to take too
  };

  SpillPolicy(Engine& engine, Costs costs) : engine_(engine), costs_(costs) {}

  // After each batch, on any thread. `estimated_records` is zero if unknown.
  void record_batch(size_t records, const HashTable::ApplyResult& answer,
                    uint64_t estimated_records);
  bool should_spill() const { return should_spill_; }
  // Those that the table should make room for.
  uint64_t records_to_expect(uint64_t estimated_records) const;

 private:
  bool is_spill_beneficial(double distinct, double records) const;

  Engine& engine_;
  Costs costs_;
  AnnotatedMutex mutex_;
  CardinalitySample now_{0, 0};
  std::vector<CardinalitySample> samples_;
  uint64_t deferred_ = 0;
  uint64_t records_since_deferral_ = 0;
  std::atomic<bool> expects_partitions_{false};
  std::atomic<bool> should_spill_{false};
};

}  // namespace keysieve
