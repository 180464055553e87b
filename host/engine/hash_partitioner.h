// Distributes a batch's keys to partitions, and says for each record where its result will be.
#pragma once

#include "host/engine/batch.h"
#include "host/runtime/counting_sort.h"

namespace keysieve {

// A record's partition id is its partition, whose next entry is then its own, or one of these.
enum PartitionId : uint8_t {
  kMaxPartitions = 253,
  kPartitionIdRejected = kMaxPartitions,
  kPartitionIdSelected,
  kPartitionIdRepeat,  // it shares the latest entry of a partition, which is listed apart
};

struct PartitionInput {
  // Positions count keys, from the one given, or records if that is what the result tells.
  static PartitionInput of(Batch& batch, ResultKind result_kind, uint64_t first_position = 0);

  std::span<const Fingerprint> fingerprints;
  uint64_t first_position;
  const uint32_t* offsets;  // of each key's position from the first; null if they follow each other
  const Score* scores;      // for scored entries
};

// One thread's. Records of one key that follow each other in a partition become one entry, so a hot
// key and sorted input cost next to nothing.
class HashPartitioner {
 public:
  HashPartitioner(size_t partitions, unsigned depth, EntryKind kind)
      : partition_hash_(depth), kind_(kind), sizes_(partitions) {}

  // Of the selection flags, if there are any, only kDeferred is partitioned.
  void partition_keys(TableOp op, PartitionInput keys, SelectionMask selection_mask);
  void partition_aggregates(Prefer prefer, std::span<const KeyAggregate> keys);
  void partition_entries(TableOp op, Bytes entries);

  // These are valid until the next partition_*() call, and while its input is alive.
  std::span<const size_t> sizes() const { return sizes_; }  // in bytes
  // Writes each partition's entries, in input order, at its place.
  void scatter(std::span<uint8_t*> places) const { scatter_(places.data()); }
  Bytes partition_ids() const { return {partition_ids_.data(), records_}; }
  Bytes get_repeat_partitions() const { return repeat_partitions_; }

 private:
  template <class Entry, class EntryAt>
  void partition_batch(TableOp op, size_t count, EntryAt entry_at, const uint8_t* selection_mask);
  template <class Entry, class EntryAt>
  bool assign_unless_repeated(EntryAt entry_at);
  template <class Entry, class EntryAt>
  size_t assign_and_combine(TableOp op, EntryAt entry_at, const uint8_t* selection_mask);
  template <class Entry, class EntryAt>
  void prepare_scatter(size_t count, EntryAt entry_at, const uint8_t* partitions);

  PartitionHash partition_hash_;
  EntryKind kind_;
  size_t records_ = 0;
  std::vector<size_t> sizes_;
  std::function<void(uint8_t**)> scatter_;
  std::vector<uint8_t> repeat_partitions_;
  Scratch<uint8_t> partition_ids_, combined_{huge_memory()}, combined_partitions_;
  std::vector<KeyAggregate> split_;
};

}  // namespace keysieve
