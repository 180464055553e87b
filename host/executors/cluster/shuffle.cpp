#include "host/executors/cluster/shuffle.h"

#include "host/engine/partitions.h"
#include "host/similarity/signature.h"

namespace keysieve {
namespace {

static_assert(kRowChunkBytes % sizeof(KeyEntry) + kRowChunkBytes % sizeof(KeyPositionEntry) +
                  kRowChunkBytes % sizeof(ScoredEntry) ==
              0);

// Before a batch's partition ids.
struct PartitionIdsHeader {
  uint64_t keys;
  uint64_t repeat_count;
};

struct ShuffleBuffers {
  Scratch<uint8_t> bytes;
  PartitionIdsHeader head;
  uint64_t split = UINT64_MAX;
  std::optional<StoredRow> row;  // of that split
};

// One partition's entries, from the files of all splits.
class ShuffleReader {
 public:
  ShuffleReader(Engine& engine, const JobPlan& plan, size_t partition)
      : engine_(engine),
        plan_(plan),
        row_(kFirstDataRow + partition),
        spec_(plan.job_spec().get_aggregation_spec()) {
    for (uint64_t split = 0; split < plan.schedule().splits; ++split) {
      const bool is_probe_side = split >= plan.schedule().first_probe_split;
      uint64_t& entries = is_probe_side ? probe_entry_count_ : build_entry_count_;
      const StoredRow row = plan.open_task_file(Stage::partition, split)[row_];
      for (uint64_t index = 0; index < row.chunks(); ++index) {
        const size_t count = row.chunk_bytes(index) / spec_.entry_bytes();
        (is_probe_side ? probe_side_ : build_side_).push_back({split, index, entries, count});
        entries += count;
      }
    }
  }

  Totals run(RowFileWriter& file) {
    const size_t bytes = engine_.plan().spare_bytes();
    Partitions parts(engine_, spec_, {bytes, build_entry_count_ + probe_entry_count_, 1});
    for_each(build_side_, [&](Batch& batch, const Chunk& chunk) {
      parts.repartition(batch.sequence_token, batch.thread, read(batch, chunk), std::nullopt);
    });
    parts.end_build_phase();
    for_each(probe_side_, [&](Batch& batch, const Chunk& chunk) {
      parts.repartition(batch.sequence_token, batch.thread, read(batch, chunk), chunk.first_entry);
    });
    const Totals totals = parts.aggregate(bytes);
    OrderedSection writing;
    for_each(probe_side_, [&](Batch& batch, const Chunk& chunk) {
      const Results results =
          parts.fetch(batch.sequence_token, batch.thread, chunk.first_entry, chunk.entries);
      batch.sequence_token.run_in_order(
          writing, [&] { file.append(kFirstDataRow + chunk.split, to_bytes(results)); });
    });
    return totals;
  }

 private:
  struct Chunk {
    uint64_t split;
    uint64_t index;
    uint64_t first_entry;
    size_t entries;
  };

  template <class Callback>
  void for_each(const std::vector<Chunk>& chunks, Callback visit) {
    engine_.run_ranges(chunks.size(), 1,
                       [&](Batch& batch, size_t) { visit(batch, chunks[batch.first_key_index]); });
  }

  // A split has counted positions from its own start.
  Bytes read(Batch& batch, const Chunk& chunk) const {
    auto& own = batch.scratch<ShuffleBuffers>();
    if (own.split != chunk.split)
      own.row = plan_.open_task_file(Stage::partition, chunk.split)[row_];
    own.split = chunk.split;
    const MutableBytes bytes = own.row->chunk(chunk.index, own.bytes);
    const uint64_t start = starts_[chunk.split] * positions_per_record_;
    for (size_t at = 0, step = spec_.entry_bytes();
         spec_.entries != EntryKind::fingerprint_only && at < bytes.size(); at += step)
      reinterpret_cast<KeyPositionEntry*>(&bytes[at])->position_and_count +=
          start << KeyPositionEntry::kCountBits;
    return bytes;
  }

  Engine& engine_;
  const JobPlan& plan_;
  size_t row_;
  AggregationSpec spec_;
  std::vector<uint64_t> starts_ = plan_.starts();
  size_t positions_per_record_ =
      plan_.job_spec().near ? Bands(plan_.job_spec().near->similarity).key_count() : 1;
  std::vector<Chunk> build_side_;
  std::vector<Chunk> probe_side_;
  uint64_t build_entry_count_ = 0;
  uint64_t probe_entry_count_ = 0;
};

}  // namespace

Bytes to_bytes(Results results) {
  return results.values.empty() ? Bytes(results.selection_mask) : to_bytes(results.values);
}

Results parse_results(MutableBytes bytes, ResultKind result_kind) {
  if (!is_numeric_result(result_kind)) return {bytes, {}};
  return {{}, {reinterpret_cast<uint64_t*>(bytes.data()), bytes.size() / sizeof(uint64_t)}};
}

uint64_t partition_to_file(Engine& engine, const JobPlan& plan, bool is_probe_side,
                           KeySequence& keys, RowFileWriter& file) {
  const AggregationSpec spec = plan.job_spec().get_aggregation_spec();
  const TableOp op = is_probe_side ? plan.job_spec().probe_op : plan.job_spec().build_op;
  Partitions partitions(
      engine, spec,
      {engine.plan().spare_bytes(), keys.estimated_key_count(), 0, plan.schedule().partitions});
  uint64_t probe_key_count = 0;
  OrderedSection writing;
  keys.scan([&](Batch& batch) {
    HashPartitioner& partitioner = partitions.partitioner(batch.thread);
    partitioner.partition_keys(op, PartitionInput::of(batch, op.result_kind), {});
    partitions.add_entries(batch.sequence_token, batch.thread);
    batch.sequence_token.run_in_order(writing, [&] {
      const PartitionIdsHeader head{partitioner.partition_ids().size(),
                                    partitioner.get_repeat_partitions().size()};
      if (!is_probe_side || head.keys == 0) return;
      for (const Bytes bytes : {to_bytes(std::span(&head, 1)), partitioner.partition_ids(),
                                partitioner.get_repeat_partitions()})
        file.append(kPartitionIdsRow, bytes);
      probe_key_count += head.keys;
    });
    if (batch.release_reservation) partitions.release(batch.thread);
  });
  partitions.drain(
      [&](size_t partition, Bytes entries) { file.append(kFirstDataRow + partition, entries); });
  return probe_key_count;
}

Totals aggregate_to_file(Engine& engine, const JobPlan& plan, size_t partition,
                         RowFileWriter& file) {
  return ShuffleReader(engine, plan, partition).run(file);
}

void fetch_from_files(Engine& engine, const JobPlan& plan, uint64_t split,
                      const std::function<void(Batch&, Results)>& visit) {
  const AggregationSpec spec = plan.job_spec().get_aggregation_spec();
  const ResultKind result_kind = spec.probe_side.result_kind;
  const RowFile partitioned = plan.open_task_file(Stage::partition, split);
  const uint64_t keys = partitioned[kReportRow].value<TaskReport>().probe_key_count;
  std::vector<uint64_t> entries(plan.schedule().partitions);
  for (size_t i = 0; i < entries.size(); ++i)
    entries[i] = partitioned[kFirstDataRow + i].bytes() / spec.entry_bytes();

  PartitionResults results(engine.spill_space(), entries.size(), result_kind, engine.plan().threads,
                           0, engine.plan().spare_bytes() / 4);
  results.ensure_space(entries);
  for (size_t i = 0; i < entries.size(); ++i) {
    plan.open_task_file(Stage::settle, i)[kFirstDataRow + split].for_each_chunk(
        [&](uint64_t offset, MutableBytes bytes) {
          results.store(i, offset / result_bytes(result_kind), parse_results(bytes, result_kind));
        });
  }

  RowCursor partition_ids(partitioned[kPartitionIdsRow]);
  const auto read_partition_ids = [&](Batch& batch) {
    auto& own = batch.scratch<ShuffleBuffers>();
    partition_ids.read(to_mutable_bytes(std::span(&own.head, 1)));
    const size_t bytes = own.head.keys + own.head.repeat_count;
    partition_ids.read({own.bytes.reserve(bytes), bytes});
    return own.head.keys;
  };
  engine.run_chunks(keys, keys / kKiB + 1, read_partition_ids, [&](Batch& batch, size_t count) {
    const auto& own = batch.scratch<ShuffleBuffers>();
    visit(batch, results.fetch(batch.sequence_token, batch.thread, Bytes(own.bytes.data(), count),
                               Bytes(own.bytes.data() + count, own.head.repeat_count)));
  });
}

}  // namespace keysieve
