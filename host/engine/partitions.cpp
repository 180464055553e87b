#include "host/engine/partitions.h"

#include <bit>

#include "host/runtime/machine.h"
#include "kernels/device.h"

namespace keysieve {
namespace {

constexpr size_t kMinPartitions = 4;
constexpr size_t kMinChunkEntries = 64;
constexpr size_t kMaxChunkEntries = size_t{1} << 15;
// A chunk shrinks to the first size before partitions get fewer than the most, and to the second
// before they get fewer than 64.
constexpr size_t kGoodChunk = 256 * kKiB;
constexpr size_t kPoorChunk = 16 * kKiB;
// Past this, an aggregator's parts would outgrow the cache.
constexpr size_t kMaxAggregatedEntries = size_t{1} << 25;
// Only the entries of one key stay together so long.
constexpr unsigned kMaxDepth = 16;
// An aggregator's memory besides what it takes for each entry, and its reads.
constexpr size_t kAggregatorBytes = 2 * kMiB;
constexpr size_t kReadBytes = kMiB;
// While one computes, the others wait for the disk.
constexpr unsigned kAggregatorsPerThread = 3;

// Entries stay in memory only if all are likely to. Holding a part would save little, and the first
// touch of memory can cost more than the disk.
SpillStreams::Shape choose_shape(Partitions::Budget budget, size_t entry_bytes) {
  const uint64_t estimated_bytes = budget.estimated_entries * entry_bytes;
  const bool holds = estimated_bytes > 0 && estimated_bytes < budget.bytes / 2;
  const size_t open_bytes = budget.bytes / (budget.estimated_entries > 0 ? 8 : 2);
  const size_t max_count = std::min<size_t>(kMaxPartitions, open_file_limit() / 3 >> budget.depth);
  const size_t requested =
      std::max(open_bytes / kGoodChunk, std::min<size_t>(open_bytes / kPoorChunk, 64));
  const size_t streams = budget.partitions != 0
                             ? budget.partitions
                             : std::max(std::min(requested, max_count), kMinPartitions);
  size_t chunk = open_bytes / streams / entry_bytes;
  if (holds) chunk = std::min<size_t>(chunk, budget.estimated_entries / streams / 12);
  chunk = std::clamp(std::bit_floor(chunk), kMinChunkEntries, kMaxChunkEntries);
  size_t held = holds ? budget.bytes / 16 * 9 : 0;
  // A later round knows its entries, and there may be many such rounds at once.
  if (budget.depth > 0)
    held = std::min<uint64_t>(held, estimated_bytes + streams * chunk * entry_bytes);
  return {streams, chunk * entry_bytes, held};
}

}  // namespace

Partitions::Partitions(Engine& engine, const AggregationSpec& spec, Budget budget)
    : engine_(engine),
      spec_(spec),
      depth_(budget.depth),
      shape_(choose_shape(budget, spec.entry_bytes())),
      results_bytes_(
          spec.probe_side.result_kind == ResultKind::nothing || budget.estimated_entries == 0
              ? 0
              : std::min<uint64_t>(budget.bytes / 16,
                                   (is_numeric_result(spec.probe_side.result_kind) ? 10 : 2) *
                                       budget.estimated_entries)),
      streams_(std::in_place, engine.spill_space(), shape_),
      results_(engine.spill_space(), shape_.streams, spec.probe_side.result_kind,
               engine.plan().threads, results_bytes_, results_bytes_),
      partitioners_(engine.plan().threads) {}

HashPartitioner& Partitions::partitioner(unsigned thread) {
  std::unique_ptr<HashPartitioner>& own = partitioners_[thread];
  if (!own) own = std::make_unique<HashPartitioner>(shape_.streams, depth_, spec_.entries);
  return *own;
}

void Partitions::add_entries(const SequenceToken& sequence_token, unsigned thread) {
  const HashPartitioner& own = *partitioners_[thread];
  streams_->append(sequence_token, own.sizes(),
                   [&](std::span<uint8_t*> places) { own.scatter(places); });
}

void Partitions::add_partition_ids(const SequenceToken& sequence_token, unsigned thread,
                                   uint64_t record) {
  results_.add_partition_ids(sequence_token, record, *partitioners_[thread]);
}

void Partitions::repartition(const SequenceToken& sequence_token, unsigned thread, Bytes entries,
                             std::optional<uint64_t> first_probe_entry) {
  partitioner(thread).partition_entries(first_probe_entry ? spec_.probe_side : spec_.build_side,
                                        entries);
  add_entries(sequence_token, thread);
  if (first_probe_entry) add_partition_ids(sequence_token, thread, *first_probe_entry);
}

void Partitions::release(unsigned thread) {
  partitioners_[thread].reset();
  results_.release(thread);
}

std::vector<uint64_t> Partitions::sizes() const {
  std::vector<uint64_t> entries(shape_.streams);
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = streams_->size(i) / spec_.entry_bytes();
  return entries;
}

void Partitions::end_build_phase() { build_side_ = sizes(); }

void Partitions::spill_hash_table(HashTable& table, uint64_t record) {
  const std::vector<uint64_t> before = sizes();
  engine_.run_ranges(table.chunks(), 1, [&](Batch& batch, size_t) {
    partitioner(batch.thread)
        .partition_aggregates(spec_.build_side.prefer,
                              table.list(batch.first_key_index, kNoRecords, *batch.keys));
    add_entries(batch.sequence_token, batch.thread);
  });
  if (!build_side_) return;
  std::vector<uint64_t> added = sizes();
  for (size_t i = 0; i < added.size(); ++i) added[i] -= before[i];
  results_.skip_entries(record, std::move(added));
}

void Partitions::drain(const std::function<void(size_t partition, Bytes entries)>& take) {
  streams_->finish();
  const Pages buffer(shape_.chunk_bytes, Pages::Size::small);
  for (size_t partition = 0; partition < shape_.streams; ++partition) {
    for (uint64_t offset = 0; offset < streams_->size(partition);) {
      const Bytes entries = streams_->read(partition, offset, {buffer.data(), shape_.chunk_bytes});
      offset += entries.size();
      take(partition, entries);
    }
    streams_->release(partition);
  }
}

// NOLINTBEGIN(misc-no-recursion): each level has several times fewer keys
Totals Partitions::aggregate(size_t bytes) {
  streams_->finish();
  for (std::unique_ptr<HashPartitioner>& partitioner : partitioners_) partitioner.reset();
  if (!build_side_) end_build_phase();
  const std::vector<uint64_t> entries = sizes();
  std::vector<uint64_t> probe_side = entries;
  for (size_t i = 0; i < probe_side.size(); ++i) probe_side[i] -= (*build_side_)[i];
  results_.ensure_space(probe_side);

  bytes -= std::min(bytes / 4 * 3, streams_->resident_bytes() + results_bytes_ / 8 * 17);
  // Others may have taken device memory since the plan was made.
  const size_t available =
      engine_.device() == nullptr
          ? bytes
          : std::min(engine_.plan().structure_bytes, engine_.device()->free_bytes() / 8 * 7);
  // Partitioning again takes every thread, so it beats leaving most of them idle.
  const size_t share = available / (engine_.plan().threads / 8 + 1);
  const size_t max_count = std::clamp((share - std::min(share / 2, kAggregatorBytes + kReadBytes)) /
                                          engine_.backend().get_aggregator_bytes_per_entry(spec_),
                                      kMinChunkEntries, kMaxAggregatedEntries);
  std::vector<size_t> small;
  std::vector<size_t> large;
  size_t largest = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i] > max_count && depth_ < kMaxDepth) {
      large.push_back(i);
    } else if (entries[i] > 0) {
      small.push_back(i);
      largest = std::max<size_t>(largest, entries[i]);
    }
  }
  Totals totals = aggregate_in_parallel(small, largest, available, bytes, large);
  for (const size_t partition : large) totals += aggregate_recursively(partition, bytes);
  streams_.reset();
  return totals;
}

Totals Partitions::aggregate_in_parallel(std::span<const size_t> partitions, size_t max_entries,
                                         size_t available, size_t host_budget,
                                         std::vector<size_t>& left) {
  struct Worker {
    std::unique_ptr<PartitionAggregator> aggregator;
    Totals totals;
    std::vector<size_t> unbalanced;
  };
  const size_t read_bytes =
      std::max(round_down(kReadBytes, shape_.chunk_bytes), shape_.chunk_bytes);
  const size_t each = max_entries * engine_.backend().get_aggregator_bytes_per_entry(spec_) +
                      kAggregatorBytes + read_bytes;
  const unsigned threads = std::min(engine_.plan().threads, processors());
  const bool reads =
      std::ranges::any_of(partitions, [&](size_t i) { return streams_->is_on_disk(i); });
  std::vector<Worker> workers(std::clamp<size_t>(
      std::min(available / each, host_budget / (2 * kAggregatorBytes + read_bytes)), 1,
      size_t{threads} * (reads ? kAggregatorsPerThread : 1)));
  const Pages buffers(workers.size() * read_bytes, Pages::Size::huge);

  const auto aggregate_partition = [&](unsigned thread, const SequenceToken& sequence_token) {
    const size_t partition = partitions[sequence_token.index()];
    Worker& worker = workers[thread];
    if (!worker.aggregator)
      worker.aggregator = engine_.backend().make_partition_aggregator(spec_, max_entries);
    const MutableBytes buffer(buffers.data() + thread * read_bytes, read_bytes);
    const uint64_t bytes = streams_->size(partition);
    const uint64_t build_side = (*build_side_)[partition];
    worker.aggregator->begin(build_side, bytes / spec_.entry_bytes() - build_side);
    for (uint64_t offset = 0; offset < bytes;) {
      const Bytes entries = streams_->read(partition, offset, buffer);
      offset += entries.size();
      worker.aggregator->add(entries);
    }
    if (depth_ < kMaxDepth && !worker.aggregator->is_balanced())
      return worker.unbalanced.push_back(partition);
    streams_->release(partition);

    uint64_t stored = 0;
    worker.totals += worker.aggregator->finish([&](Results results) {
      results_.store(partition, stored, results);
      stored += results.selection_mask.size() + results.values.size();
    });
  };
  Pipeline().run_each(static_cast<unsigned>(workers.size()), partitions.size(),
                      aggregate_partition);
  Totals totals;
  for (const Worker& worker : workers) {
    totals += worker.totals;
    left.insert(left.end(), worker.unbalanced.begin(), worker.unbalanced.end());
  }
  return totals;
}

// The partition's entries are the records of another round.
Totals Partitions::aggregate_recursively(size_t partition, size_t bytes) {
  const size_t entry_bytes = spec_.entry_bytes();
  const size_t chunk_entries = shape_.chunk_bytes / entry_bytes;
  const uint64_t build_side = (*build_side_)[partition];
  const uint64_t all = streams_->size(partition) / entry_bytes;
  // A thread holds a chunk as it came, combined and sorted.
  const size_t each = 4 * shape_.chunk_bytes;
  const auto threads =
      static_cast<unsigned>(std::clamp<size_t>(bytes / 8 / each, 1, engine_.plan().threads));
  bytes -= bytes / 8;
  Partitions parts(engine_, spec_, {bytes, all, depth_ + 1});

  // Calls visit(sequence token, thread, first, count) for the entries of a range, a chunk at a
  // time.
  const auto for_chunks = [&](uint64_t begin, uint64_t end, const auto& visit) {
    if (begin == end) return;
    const uint64_t first_chunk = begin / chunk_entries;
    engine_.pipeline().run_each(
        threads, (end - 1) / chunk_entries + 1 - first_chunk,
        [&](unsigned thread, const SequenceToken& sequence_token) {
          const uint64_t start = (first_chunk + sequence_token.index()) * chunk_entries;
          const uint64_t first = std::max(start, begin);
          visit(sequence_token, thread, first, std::min(start + chunk_entries, end) - first);
        });
  };
  std::vector<Pages> buffers(threads);
  const auto partition_batch = [&](const SequenceToken& sequence_token, unsigned thread,
                                   uint64_t first, size_t count) {
    Pages& buffer = buffers[thread];
    if (buffer.bytes() == 0) buffer = Pages(shape_.chunk_bytes, Pages::Size::small);
    const Bytes chunk = streams_->read(partition, round_down(first, chunk_entries) * entry_bytes,
                                       {buffer.data(), buffer.bytes()});
    parts.repartition(sequence_token, thread,
                      chunk.subspan(first % chunk_entries * entry_bytes, count * entry_bytes),
                      first >= build_side ? std::optional(first - build_side) : std::nullopt);
  };
  for_chunks(0, build_side, partition_batch);
  parts.end_build_phase();
  for_chunks(build_side, all, partition_batch);
  streams_->release(partition);
  const Totals totals = parts.aggregate(bytes);

  // Chunks begin anywhere among the probe-side entries, and results are stored in whole bytes.
  OrderedSection storing;
  std::vector<uint8_t> pending;
  uint64_t stored = 0;
  for_chunks(
      build_side, all,
      [&](const SequenceToken& sequence_token, unsigned thread, uint64_t first, size_t count) {
        const Results results = parts.fetch(sequence_token, thread, first - build_side, count);
        if (!results.values.empty()) return results_.store(partition, first - build_side, results);
        sequence_token.run_in_order(storing, [&] {
          pending.insert(pending.end(), results.selection_mask.begin(),
                         results.selection_mask.end());
          const size_t ready =
              first + count == all ? pending.size() : round_down(pending.size(), 8);
          results_.store(partition, std::exchange(stored, stored + ready),
                         {{pending.data(), ready}, {}});
          pending.erase(pending.begin(), pending.begin() + static_cast<ptrdiff_t>(ready));
        });
      });
  return totals;
}
// NOLINTEND(misc-no-recursion)

}  // namespace keysieve
