// The CPU backend. Each part of a structure belongs to one thread at a time, so it uses no atomics.
#pragma once

#include "host/backend/backend.h"
#include "host/simd/instruction_set.h"

namespace keysieve {

class CpuBackend final : public Backend {
 public:
  CpuBackend(InstructionSet set, unsigned threads) : instruction_set_(set), threads_(threads) {}

  std::string name() const override;
  std::pmr::memory_resource* input_memory() override;
  std::unique_ptr<KeyBatch> make_batch(HashKey hash_key) override;
  std::unique_ptr<HashTable> make_hash_table(const HashTableSpec& spec) override;
  std::unique_ptr<PartitionAggregator> make_partition_aggregator(const AggregationSpec& spec,
                                                                 size_t max_entries) override;
  size_t get_aggregator_bytes_per_entry(const AggregationSpec& spec) const override;
  std::unique_ptr<CounterArray> make_counter_array() override;
  std::unique_ptr<Filter> make_filter(FilterShape shape) override;

 private:
  InstructionSet instruction_set_;
  unsigned threads_;
};

}  // namespace keysieve
