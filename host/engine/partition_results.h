// The results of partitions' probe-side entries, and the partition ids that lead each record to its
// own. Every partition keeps input order, so nothing is sorted.
#pragma once

#include "host/engine/hash_partitioner.h"
#include "host/io/spill_array.h"
#include "host/runtime/sharded_section.h"

namespace keysieve {

class PartitionResults {
 public:
  // So many bytes of partition ids and of results stay in memory.
  PartitionResults(SpillSpace& space, size_t partitions, ResultKind result_kind, unsigned threads,
                   size_t resident_id_bytes, size_t resident_result_bytes);

  // Every batch of the pass, from the sequence token's first on. `record` counts from that batch's
  // first.
  void add_partition_ids(const SequenceToken& sequence_token, uint64_t record,
                         const HashPartitioner& partitioner);
  // Before the batch that begins at this record, each partition has entries that no partition id
  // leads to.
  void skip_entries(uint64_t record, std::vector<uint64_t> entries);

  // Once all have been partitioned.
  void ensure_space(std::span<const uint64_t> entries);
  // On any thread. Selection flags begin at a multiple of eight, and are used up.
  void store(size_t partition, uint64_t entry, Results results);

  // The same batches again. The results last until the thread's next call.
  Results fetch(const SequenceToken& sequence_token, unsigned thread, uint64_t record,
                size_t count);
  // The same for a batch whose partition ids the caller has kept.
  Results fetch(const SequenceToken& sequence_token, unsigned thread, Bytes partition_ids,
                Bytes repeat_partitions);
  // For a thread whose last batch was unusually large.
  void release(unsigned thread) { workspaces_[thread].reset(); }

 private:
  // Reads one partition's results in order.
  struct alignas(64) Reader {
    uint64_t start = 0;  // in bytes, as is the window
    uint64_t end = 0;
    uint64_t next = 0;  // entry
    uint64_t window_start = 0;
    size_t window_size = 0;
    Scratch<uint8_t> window;
  };
  struct Workspace {
    Scratch<uint8_t> partition_ids, repeat_partitions, fetched, selection_mask;
    Scratch<uint64_t> values;
  };

  using PartitionCounts = std::array<uint32_t, 256>;

  static PartitionCounts get_counts(Bytes partition_ids);
  Workspace& workspace(unsigned thread);
  Results gather(const SequenceToken& sequence_token, Workspace& own, Bytes partition_ids,
                 const PartitionCounts& counts, Bytes repeat_partitions, bool skips_entries);
  // Copies the bytes that hold the next results, and returns the bit at which they begin.
  size_t copy_next(Reader& reader, size_t count, uint8_t* to) const;

  size_t bits_;
  bool shares_;
  size_t window_bytes_;
  SpillArray partition_ids_;
  SpillArray repeat_partitions_;
  SpillArray results_;
  uint64_t repeats_written_ = 0;
  uint64_t repeats_read_ = 0;
  OrderedSection offset_section_;
  uint64_t skip_before_record_ = UINT64_MAX;
  std::vector<uint64_t> skipped_entries_;
  std::vector<Reader> readers_;
  ShardedSection sharded_section_;
  std::vector<std::unique_ptr<Workspace>> workspaces_;
};

}  // namespace keysieve
