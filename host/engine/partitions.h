// Keys spread over partitions by their fingerprints, in memory or on disk. They are partitioned,
// then aggregated, and then the probe-side ones' results are fetched in input order.
#pragma once

#include "host/engine/engine.h"
#include "host/engine/partition_results.h"
#include "host/io/spill_streams.h"

namespace keysieve {

class Partitions {
 public:
  struct Budget {
    size_t bytes;                // of host memory, while keys are partitioned
    uint64_t estimated_entries;  // zero if unknown
    unsigned depth = 0;
    size_t partitions = 0;  // zero leaves it to the memory
  };

  Partitions(Engine& engine, const AggregationSpec& spec, Budget budget);

  // Every batch of a pass distributes with its thread's partitioner, and then calls one or both of
  // the next two.
  HashPartitioner& partitioner(unsigned thread);
  void add_entries(const SequenceToken& sequence_token, unsigned thread);
  // `record` counts from the first that has a partition id.
  void add_partition_ids(const SequenceToken& sequence_token, unsigned thread, uint64_t record);
  // Both of those, for entries of an earlier round of partitioning. `first_probe_entry` is given
  // for the probe side.
  void repartition(const SequenceToken& sequence_token, unsigned thread, Bytes entries,
                   std::optional<uint64_t> first_probe_entry);
  // For a thread whose last batch was unusually large.
  void release(unsigned thread);

  // Between passes. Later entries are probe-side.
  void end_build_phase();
  // Adds the table's keys. If partition ids have been added, the next is that of `record`.
  void spill_hash_table(HashTable& table, uint64_t record);

  // In place of the rest, for partitions that are aggregated elsewhere: gives each in chunks.
  void drain(const std::function<void(size_t partition, Bytes entries)>& take);

  // `bytes` is the host memory that the partitions may now take in all.
  Totals aggregate(size_t bytes);
  Results fetch(const SequenceToken& sequence_token, unsigned thread, uint64_t record,
                size_t count) {
    return results_.fetch(sequence_token, thread, record, count);
  }

 private:
  std::vector<uint64_t> sizes() const;
  Totals aggregate_in_parallel(std::span<const size_t> partitions, size_t max_entries,
                               size_t available, size_t host_budget, std::vector<size_t>& left);
  Totals aggregate_recursively(size_t partition, size_t bytes);

  Engine& engine_;
  const AggregationSpec& spec_;
  unsigned depth_;
  SpillStreams::Shape shape_;
  size_t results_bytes_;
  std::optional<SpillStreams> streams_;
  PartitionResults results_;
  std::optional<std::vector<uint64_t>> build_side_;  // entries, once that has ended
  std::vector<std::unique_ptr<HashPartitioner>> partitioners_;
};

}  // namespace keysieve
