#include "host/engine/hash_partitioner.h"

#include <array>

namespace keysieve {
namespace {

template <class Entry>
Entry* entries_in(Scratch<uint8_t>& scratch, size_t count) {
  return reinterpret_cast<Entry*>(scratch.reserve(count * sizeof(Entry)));
}

}  // namespace

PartitionInput PartitionInput::of(Batch& batch, ResultKind result_kind, uint64_t first_position) {
  const size_t count = batch.keys->size();
  const std::span fingerprints(count == 0 ? nullptr : batch.keys->fingerprints(), count);
  if (result_kind != ResultKind::best_position)
    return {fingerprints, first_position + batch.first_key_index, nullptr, batch.scores};
  return {fingerprints, batch.first_record,
          batch.key_record_indexes.empty() ? nullptr : batch.key_record_indexes.data(),
          batch.scores};
}

// The usual case. Returns false soon after an entry that may repeat its partition's latest.
template <class Entry, class EntryAt>
bool HashPartitioner::assign_unless_repeated(EntryAt entry_at) {
  struct Counter {
    uint64_t latest;
    size_t bytes;
  };
  constexpr size_t kTextChunkBytes = 512;
  std::array<Counter, kMaxPartitions> tallies{};
  const PartitionHash spread = partition_hash_;
  const size_t ways = sizes_.size();
  uint8_t* partition_ids = partition_ids_.data();
  for (size_t first = 0; first < records_; first += kTextChunkBytes) {
    bool repeats = false;
    in_steps(
        std::min(kTextChunkBytes, records_ - first),
        [=](size_t i) { return scale_to(spread(entry_at(first + i)), ways); },
        [&, entry_at, partition_ids, first](size_t i, size_t partition) {
          const uint64_t key = entry_at(first + i).first;
          repeats |= std::exchange(tallies[partition].latest, key) == key;
          tallies[partition].bytes += sizeof(Entry);
          partition_ids[first + i] = static_cast<uint8_t>(partition);
        });
    if (repeats) return false;
  }
  for (size_t partition = 0; partition < ways; ++partition)
    sizes_[partition] = tallies[partition].bytes;
  return true;
}

// Returns the number of entries.
template <class Entry, class EntryAt>
size_t HashPartitioner::assign_and_combine(TableOp op, EntryAt entry_at,
                                           const uint8_t* selection_mask) {
  struct Latest {
    Entry* entry;
    uint8_t* partition_id;  // of the record that has its result
  };
  Entry none{};
  std::array<Latest, kMaxPartitions> latest{};
  latest.fill({&none, nullptr});
  std::ranges::fill(sizes_, 0);
  auto* entries = entries_in<Entry>(combined_, records_);
  uint8_t* partitions = combined_partitions_.reserve(records_);
  uint8_t* partition_ids = partition_ids_.data();
  const bool shares = is_shared(op.result_kind);
  const PartitionHash spread = partition_hash_;
  size_t size = 0;
  for (size_t i = 0, count = records_, ways = sizes_.size(); i < count; ++i) {
    if (selection_mask != nullptr && selection_mask[i] != kDeferred) {
      partition_ids[i] = kPartitionIdRejected + selection_mask[i];
      continue;
    }
    const Entry entry = entry_at(i);
    const auto partition = static_cast<uint8_t>(scale_to(spread(entry), ways));
    Latest& earlier = latest[partition];
    const uint64_t records = earlier.entry->count() + entry.count();
    if (!have_same_key(*earlier.entry, entry) || records > Entry::kMaxRecords) {
      earlier = {entries + size, partition_ids + i};
      entries[size] = entry;
      partitions[size++] = partition_ids[i] = partition;
      sizes_[partition] += sizeof(Entry);
      continue;
    }
    const bool displaces = entry.displaces(*earlier.entry, op.prefer);
    if (displaces) *earlier.entry = entry;
    earlier.entry->set_count(records);
    partition_ids[i] = shares ? kPartitionIdRepeat : kPartitionIdRejected;
    if (shares) {
      repeat_partitions_.push_back(partition);
    } else if (displaces) {
      std::swap(partition_ids[i], *std::exchange(earlier.partition_id, partition_ids + i));
    }
  }
  return size;
}

template <class Entry, class EntryAt>
void HashPartitioner::prepare_scatter(size_t count, EntryAt entry_at, const uint8_t* partitions) {
  scatter_ = [=, ways = sizes_.size()](uint8_t** cursors) {
    constexpr size_t kLine = 64;
    for (size_t i = 0; i < ways; ++i) {
      __builtin_prefetch(cursors[i], 1);
      __builtin_prefetch(cursors[i] + kLine, 1);
    }
    in_steps(
        count, [=](size_t i) { return cursors + partitions[i]; },
        [](size_t, uint8_t** cursor) { return std::exchange(*cursor, *cursor + sizeof(Entry)); },
        [=](size_t i, uint8_t* place) {
          __builtin_prefetch(place + 2 * kLine, 1);
          *reinterpret_cast<Entry*>(place) = entry_at(i);
        });
  };
}

template <class Entry, class EntryAt>
void HashPartitioner::partition_batch(TableOp op, size_t count, EntryAt entry_at,
                                      const uint8_t* selection_mask) {
  records_ = count;
  partition_ids_.reserve(count);
  repeat_partitions_.clear();
  if (selection_mask == nullptr && assign_unless_repeated<Entry>(entry_at))
    return prepare_scatter<Entry>(count, entry_at, partition_ids_.data());
  const size_t size = assign_and_combine<Entry>(op, entry_at, selection_mask);
  const auto* combined = reinterpret_cast<const Entry*>(combined_.data());
  prepare_scatter<Entry>(size, [=](size_t i) { return combined[i]; }, combined_partitions_.data());
}

void HashPartitioner::partition_keys(TableOp op, PartitionInput keys,
                                     SelectionMask selection_mask) {
  with_entry_type(kind_, [&]<class Entry>(Entry) {
    const auto entry_at = [=](size_t i) {
      const uint64_t offset = keys.offsets != nullptr ? keys.offsets[i] : i;
      Entry entry{Entry::of(keys.fingerprints[i], 1, keys.first_position + offset)};
      if constexpr (kIsScored<Entry>) entry.score = keys.scores[i];
      return entry;
    };
    partition_batch<Entry>(op, keys.fingerprints.size(), entry_at,
                           selection_mask.empty() ? nullptr : selection_mask.data());
  });
}

void HashPartitioner::partition_aggregates(Prefer prefer, std::span<const KeyAggregate> keys) {
  with_entry_type(kind_, [&]<class Entry>(Entry) {
    split_.clear();
    for (KeyAggregate key : keys) {
      for (; key.aggregate.count > Entry::kMaxRecords; key.aggregate.count -= Entry::kMaxRecords)
        split_.push_back({key.key, {Entry::kMaxRecords, key.aggregate.best}});
      split_.push_back(key);
    }
    const auto entry_at = [=, split = split_.data()](size_t i) {
      const Aggregate aggregate = split[i].aggregate;
      return Entry{Entry::of(split[i].key, aggregate.count, get_position(prefer, aggregate.best))};
    };
    partition_batch<Entry>({Update::add, prefer, ResultKind::nothing}, split_.size(), entry_at,
                           nullptr);
  });
}

void HashPartitioner::partition_entries(TableOp op, Bytes entries) {
  with_entry_type(kind_, [&]<class Entry>(Entry) {
    const auto* all = reinterpret_cast<const Entry*>(entries.data());
    partition_batch<Entry>(
        op, entries.size() / sizeof(Entry), [=](size_t i) { return all[i]; }, nullptr);
  });
}

}  // namespace keysieve
