#include "host/engine/partition_results.h"

#include <array>

namespace keysieve {
namespace {

// Packs the low bits of eight bytes.
uint8_t pack_selection_mask(const uint8_t* selection_mask, size_t count) {
  uint64_t word = 0;
  std::memcpy(&word, selection_mask, count);
  return static_cast<uint8_t>(word * 0x0102040810204080 >> 56);
}

// Calls take(record, index of its result). Each cursor is the index of its partition id's next.
template <class Take>
void follow(Bytes partition_ids, const uint8_t* repeat_partitions,
            std::array<uint32_t, 256>& cursors, Take take) {
  in_steps(
      partition_ids.size(), [=](size_t i) { return size_t{partition_ids[i]}; },
      [&, take](size_t i, size_t partition_id) {
        take(i, partition_id == kPartitionIdRepeat ? cursors[*repeat_partitions++] - 1
                                                   : cursors[partition_id]++);
      });
}

}  // namespace

PartitionResults::PartitionResults(SpillSpace& space, size_t partitions, ResultKind result_kind,
                                   unsigned threads, size_t resident_id_bytes,
                                   size_t resident_result_bytes)
    : bits_(is_numeric_result(result_kind) ? 64 : 1),
      shares_(is_shared(result_kind)),
      window_bytes_(std::max<size_t>(space.buffer_bytes() / 32, 8)),
      partition_ids_(space, resident_id_bytes),
      repeat_partitions_(space, shares_ ? resident_id_bytes / 8 : 0),
      results_(space, resident_result_bytes),
      readers_(partitions),
      sharded_section_(partitions, threads),
      workspaces_(threads) {}

void PartitionResults::add_partition_ids(const SequenceToken& sequence_token, uint64_t record,
                                         const HashPartitioner& partitioner) {
  const Bytes repeat_partitions = partitioner.get_repeat_partitions();
  uint64_t offset = 0;
  if (shares_) {
    sequence_token.run_in_order(offset_section_, [&] {
      offset = std::exchange(repeats_written_, repeats_written_ + repeat_partitions.size());
    });
  }
  repeat_partitions_.write(offset, repeat_partitions);
  partition_ids_.write(record, partitioner.partition_ids());
}

void PartitionResults::skip_entries(uint64_t record, std::vector<uint64_t> entries) {
  skip_before_record_ = record;
  skipped_entries_ = std::move(entries);
}

void PartitionResults::ensure_space(std::span<const uint64_t> entries) {
  uint64_t end = 0;
  for (size_t i = 0; i < readers_.size(); ++i) {
    readers_[i].start = end;
    readers_[i].end = end += (entries[i] * bits_ + 7) / 8;
  }
}

void PartitionResults::store(size_t partition, uint64_t entry, Results results) {
  const uint64_t offset = readers_[partition].start + entry * bits_ / 8;
  if (bits_ > 1) return results_.write(offset, to_bytes(results.values));
  const SelectionMask selection_mask = results.selection_mask;
  const size_t whole = selection_mask.size() / 8;
  for (size_t i = 0; i < whole; ++i)
    selection_mask[i] = pack_selection_mask(&selection_mask[8 * i], 8);
  const size_t rest = selection_mask.size() % 8;
  if (rest > 0) selection_mask[whole] = pack_selection_mask(&selection_mask[8 * whole], rest);
  results_.write(offset, selection_mask.first(whole + (rest > 0 ? 1 : 0)));
}

size_t PartitionResults::copy_next(Reader& reader, size_t count, uint8_t* to) const {
  if (count == 0) return 0;
  const uint64_t first_bit = std::exchange(reader.next, reader.next + count) * bits_;
  uint64_t offset = reader.start + first_bit / 8;
  for (const uint64_t end = reader.start + (reader.next * bits_ + 7) / 8; offset < end;) {
    if (offset - reader.window_start >= reader.window_size) {
      reader.window_start = offset;
      reader.window_size = std::min<uint64_t>(window_bytes_, reader.end - offset);
      results_.read(offset, {reader.window.reserve(reader.window_size), reader.window_size});
    }
    const size_t size = std::min(end, reader.window_start + reader.window_size) - offset;
    to = std::copy_n(reader.window.data() + (offset - reader.window_start), size, to);
    offset += size;
  }
  return first_bit % 8;
}

PartitionResults::PartitionCounts PartitionResults::get_counts(Bytes partition_ids) {
  PartitionCounts counts{};
  in_steps(
      partition_ids.size(), [=](size_t i) { return size_t{partition_ids[i]}; },
      [&](size_t, size_t partition_id) { ++counts[partition_id]; });
  return counts;
}

PartitionResults::Workspace& PartitionResults::workspace(unsigned thread) {
  if (!workspaces_[thread]) workspaces_[thread] = std::make_unique<Workspace>();
  return *workspaces_[thread];
}

Results PartitionResults::fetch(const SequenceToken& sequence_token, unsigned thread,
                                Bytes partition_ids, Bytes repeat_partitions) {
  return gather(sequence_token, workspace(thread), partition_ids, get_counts(partition_ids),
                repeat_partitions, false);
}

Results PartitionResults::fetch(const SequenceToken& sequence_token, unsigned thread,
                                uint64_t record, size_t count) {
  Workspace& own = workspace(thread);
  const MutableBytes partition_ids(own.partition_ids.reserve(count), count);
  partition_ids_.read(record, partition_ids);
  const PartitionCounts counts = get_counts(partition_ids);
  const MutableBytes repeat_partitions(own.repeat_partitions.reserve(counts[kPartitionIdRepeat]),
                                       counts[kPartitionIdRepeat]);
  if (shares_) {
    uint64_t offset = 0;
    sequence_token.run_in_order(offset_section_, [&] {
      offset = std::exchange(repeats_read_, repeats_read_ + repeat_partitions.size());
    });
    repeat_partitions_.read(offset, repeat_partitions);
  }
  return gather(sequence_token, own, partition_ids, counts, repeat_partitions,
                record == skip_before_record_ && count > 0);
}

Results PartitionResults::gather(const SequenceToken& sequence_token, Workspace& own,
                                 Bytes partition_ids, const PartitionCounts& counts,
                                 Bytes repeat_partitions, bool skips_entries) {
  const size_t count = partition_ids.size();
  // Each partition id's results get a stretch of whole words, even those that are all no or all
  // yes.
  std::array<uint32_t, 256> cursors{};
  size_t bytes = 0;
  for (size_t partition_id = 0; partition_id < kPartitionIdRepeat; ++partition_id) {
    cursors[partition_id] = static_cast<uint32_t>(bytes * 8 / bits_);
    bytes += round_up(counts[partition_id] * bits_ + 7, 64) / 8;
  }
  uint8_t* fetched = own.fetched.reserve(bytes);
  const auto get_text_chunk = [&](size_t partition_id) {
    return fetched + cursors[partition_id] * bits_ / 8;
  };
  std::fill(get_text_chunk(kPartitionIdRejected), get_text_chunk(kPartitionIdSelected), 0);
  std::fill(get_text_chunk(kPartitionIdSelected), fetched + bytes, 0xff);
  sharded_section_.for_each_shard_range(sequence_token, [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
      if (skips_entries) readers_[i].next += skipped_entries_[i];
      cursors[i] += static_cast<uint32_t>(copy_next(readers_[i], counts[i], get_text_chunk(i)));
    }
  });

  if (bits_ > 1) {
    uint64_t* values = own.values.reserve(count);
    follow(partition_ids, repeat_partitions.data(), cursors,
           [=](size_t i, size_t at) { std::memcpy(values + i, fetched + 8 * at, 8); });
    return {{}, {values, count}};
  }
  uint8_t* selection_mask = own.selection_mask.reserve(count);
  follow(partition_ids, repeat_partitions.data(), cursors,
         [=](size_t i, size_t at) { selection_mask[i] = fetched[at / 8] >> (at % 8) & 1; });
  return {{selection_mask, count}, {}};
}

}  // namespace keysieve
