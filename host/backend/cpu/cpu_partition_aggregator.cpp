// Distributes a partition once more, into parts that fit the cache, and aggregates each there.
#include <algorithm>
#include <bit>
#include <numeric>

#include "host/backend/cpu/cpu_backend.h"
#include "host/backend/cpu/first_occurrence_index.h"

namespace keysieve {
namespace {

constexpr size_t kPartEntries = 4096;
constexpr size_t kMaxParts = 1024;
// Below this, a chunk's list of runs would be a large share of its size.
constexpr size_t kMinRunEntries = 16;
// A part takes about 70 bytes an entry, so a frequent key must not make one much larger than this.
constexpr size_t kMaxPartFraction = 16;
constexpr size_t kSpareEntries = 4 * kPartEntries;
constexpr uint64_t kPartStep = 1000;  // no partition is partitioned so often

template <class Entry>
class CpuPartitionAggregator final : public PartitionAggregator {
 public:
  CpuPartitionAggregator(const AggregationSpec& spec, size_t max_entries)
      : spec_(spec), has_probe_side_(spec.probe_side.result_kind != ResultKind::nothing) {
    sorted_.reserve(max_entries);
    if (!has_probe_side_) return;
    sorted_places_.reserve(max_entries);
    is_numeric_result(spec.probe_side.result_kind)
        ? static_cast<void>(values_.reserve(max_entries))
        : static_cast<void>(selection_mask_.reserve(max_entries));
  }

  void begin(size_t build_side, size_t probe_side) override {
    build_side_ = build_side;
    total_ = build_side + probe_side;
    added_ = 0;
    bounds_.clear();
  }

  // Each chunk is sorted by part where it lies, so that a part is one run of every chunk.
  void add(Bytes bytes) override {
    const std::span chunk(reinterpret_cast<const Entry*>(bytes.data()),
                          bytes.size() / sizeof(Entry));
    if (added_ == 0)
      parts_ =
          std::min({total_ / kPartEntries,
                    std::max(chunk.size() / kMinRunEntries, 2 * kMaxPartFraction), kMaxParts - 1}) +
          1;
    const auto get_part = [spread = PartitionHash(kPartStep), parts = parts_](const Entry& entry) {
      return scale_to(spread(entry), parts);
    };
    Entry* sorted = sorted_.data();
    uint32_t* places = sorted_places_.data();
    const size_t first = added_;
    uint32_t cursors[kMaxParts];
    std::fill_n(cursors, parts_, 0);
    const auto part_at = [=](size_t i) { return get_part(chunk[i]); };
    in_steps(chunk.size(), part_at, [&](size_t i, size_t part) {
      if (i % 2 == 0) __builtin_prefetch(sorted + first + i, 1, 2);
      ++cursors[part];
    });
    std::exclusive_scan(cursors, cursors + parts_, cursors, static_cast<uint32_t>(first));
    bounds_.insert(bounds_.end(), cursors, cursors + parts_);
    const auto claim = [&](size_t, size_t part) { return cursors[part]++; };
    if (has_probe_side_) {
      in_steps(chunk.size(), part_at, claim, [=](size_t i, size_t at) {
        sorted[at] = chunk[i];
        places[at] = static_cast<uint32_t>(first + i);
      });
    } else {
      in_steps(chunk.size(), part_at, claim, [=](size_t i, size_t at) { sorted[at] = chunk[i]; });
    }
    added_ += chunk.size();
    if (added_ == total_) bounds_.push_back(static_cast<uint32_t>(total_));
  }

  bool is_balanced() override {
    for (size_t part = 0; part < parts_; ++part) {
      if (get_size(part) > kSpareEntries + total_ / kMaxPartFraction) return false;
    }
    return true;
  }

  Totals finish(const Sink& sink) override {
    Totals totals;
    if (spec_.ranking) threshold_ = spec_.ranking({});
    for (size_t part = 0; part < parts_; ++part) totals += aggregate_part(collect(part));
    const size_t probe_side = total_ - build_side_;
    if (probe_side == 0) return totals;
    sink(is_numeric_result(spec_.probe_side.result_kind)
             ? Results{{}, {values_.data(), probe_side}}
             : Results{{selection_mask_.data(), probe_side}, {}});
    return totals;
  }

 private:
  size_t get_size(size_t part) const {
    size_t count = 0;
    for (size_t run = part; run + 1 < bounds_.size(); run += parts_)
      count += bounds_[run + 1] - bounds_[run];
    return count;
  }

  std::span<const Entry> collect(size_t part) {
    const size_t end = bounds_.size() - 1;
    const size_t count = get_size(part);
    Entry* entries = entries_.reserve(count);
    uint32_t* places = has_probe_side_ ? places_.reserve(count) : nullptr;
    for (size_t run = part, at = 0; run < end; run += parts_) {
      // Runs lie apart, so the processor cannot guess the next.
      const size_t ahead = run + 2 * parts_;
      if (ahead < end) {
        prefetch(sorted_.data() + bounds_[ahead], sorted_.data() + bounds_[ahead + 1]);
        if (has_probe_side_)
          prefetch(sorted_places_.data() + bounds_[ahead],
                   sorted_places_.data() + bounds_[ahead + 1]);
      }
      const size_t size = bounds_[run + 1] - bounds_[run];
      std::copy_n(sorted_.data() + bounds_[run], size, entries + at);
      if (has_probe_side_) std::copy_n(sorted_places_.data() + bounds_[run], size, places + at);
      at += size;
    }
    return {entries, count};
  }

  static void prefetch(const void* begin, const void* end) {
    for (const auto* line = static_cast<const uint8_t*>(begin); line < end; line += 64)
      __builtin_prefetch(line);
  }

  Totals aggregate_part(std::span<const Entry> entries) {
    const size_t count = entries.size();
    const uint32_t* first_occurrences = first_occurrences_.find(entries);
    const uint32_t* places = places_.data();
    const size_t first_probe_split =
        has_probe_side_
            ? static_cast<size_t>(std::lower_bound(places, places + count, build_side_) - places)
            : count;
    Aggregate* keys = aggregates_.reserve(count);
    std::fill_n(keys, count, kNoRecords);
    const Score* highest = highest_scores(entries, first_occurrences);
    const auto update = [&](TableOp op, size_t begin, size_t end) {
      if (op.update == Update::none) return;
      in_steps(
          end - begin, [=](size_t i) { return size_t{first_occurrences[begin + i]}; },
          [=](size_t i, size_t first_occurrence) {
            const Entry& entry = entries[begin + i];
            Aggregate offer = op.make_aggregate(entry.count(), entry.position(begin + i));
            if constexpr (kIsScored<Entry>)
              offer.best = entry.score == highest[first_occurrence] ? offer.best : 0;
            keys[first_occurrence].merge(offer);
          });
    };
    update(spec_.build_side, 0, first_probe_split);
    update(spec_.probe_side, first_probe_split, count);

    const auto read_results = [&, op = spec_.probe_side,
                               build_side = build_side_]<class Result>(Result* results) {
      in_steps(
          count - first_probe_split,
          [=](size_t i) { return places[first_probe_split + i] - build_side; },
          [=](size_t i, size_t place) {
            i += first_probe_split;
            results[place] =
                static_cast<Result>(op.read(keys[first_occurrences[i]], entries[i].position(i)));
          });
    };
    is_numeric_result(spec_.probe_side.result_kind) ? read_results(values_.data())
                                                    : read_results(selection_mask_.data());
    if (spec_.ranking) rank(entries, keys);
    Totals totals;
    for (size_t i = 0; i < (has_probe_side_ ? 0 : count); ++i)
      totals += {(0 - keys[i].count) >> 63, (1 - keys[i].count) >> 63};  // comparing would branch
    return totals;
  }

  // At the index of each key's first occurrence.
  const Score* highest_scores(std::span<const Entry> entries, const uint32_t* first_occurrences) {
    if constexpr (kIsScored<Entry>) {
      Score* highest = highest_.reserve(entries.size());
      for (size_t i = 0; i < entries.size(); ++i) {
        highest[i] = entries[i].score;
        highest[first_occurrences[i]] = std::max(highest[first_occurrences[i]], entries[i].score);
      }
    }
    return highest_.data();
  }

  void rank(std::span<const Entry> entries, const Aggregate* keys) {
    ranked_.clear();
    const Aggregate threshold = threshold_;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (keys[i].is_greater(threshold)) ranked_.push_back({get_key(entries[i]), keys[i]});
    }
    if (!ranked_.empty()) threshold_ = spec_.ranking(ranked_);
  }

  const AggregationSpec& spec_;
  bool has_probe_side_;
  size_t build_side_ = 0;
  size_t total_ = 0;
  size_t added_ = 0;
  size_t parts_ = 0;
  Aggregate threshold_{};

  // Of the partition. A place is an entry's index in it.
  Scratch<Entry> sorted_{huge_memory()};
  Scratch<uint32_t> sorted_places_{huge_memory()};
  std::vector<uint32_t> bounds_;  // of the runs
  Scratch<uint8_t> selection_mask_{huge_memory()};
  Scratch<uint64_t> values_{huge_memory()};

  // Of one part.
  Scratch<Entry> entries_;
  Scratch<uint32_t> places_;
  Scratch<Aggregate> aggregates_;
  Scratch<Score> highest_;
  std::vector<KeyAggregate> ranked_;
  FirstOccurrenceIndex first_occurrences_;
};

}  // namespace

std::unique_ptr<PartitionAggregator> CpuBackend::make_partition_aggregator(
    const AggregationSpec& spec, size_t max_entries) {
  return with_entry_type(
      spec.entries, [&]<class Entry>(Entry) -> std::unique_ptr<PartitionAggregator> {
        return std::make_unique<CpuPartitionAggregator<Entry>>(spec, max_entries);
      });
}

size_t CpuBackend::get_aggregator_bytes_per_entry(const AggregationSpec& spec) const {
  const ResultKind result_kind = spec.probe_side.result_kind;
  const size_t result =
      result_kind == ResultKind::nothing ? 0 : 4 + (is_numeric_result(result_kind) ? 8 : 1);
  return spec.entry_bytes() + result + (spec.entries == EntryKind::scored ? 7 : 5);
}

}  // namespace keysieve
