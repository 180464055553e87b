// A value's cell costs a random cache line. So while they fit, values are only listed, each in the
// slice of the array that has its cell, and a slice's are counted together in the cache. Once a
// list is full, all become cells in place.
#include <array>
#include <bit>

#include "host/backend/cpu/cpu_backend.h"
#include "host/backend/cpu/cpu_batch.h"
#include "host/runtime/sharded_section.h"
#include "host/runtime/thread_pool.h"
#include "host/simd/bit_count.h"

namespace keysieve {
namespace {

constexpr size_t kValuesAhead = 64;
constexpr size_t kListedAhead = 32;
constexpr size_t kListsAhead = 8;
constexpr int kSliceBits = 23;  // of a value
constexpr size_t kSlices = size_t{1} << (32 - kSliceBits);
constexpr size_t kSliceBytes = kCounterArrayBytes / kSlices;
constexpr size_t kListedBytes = 3;
// Or the lists' ends would compete for the same few places in the cache.
constexpr size_t kStagger = 128;
constexpr size_t kListBytes = kSliceBytes - kSlices * kStagger;

// Cells that are mostly in the cache. The list has some bytes after it.
void count_listed(const uint8_t* list, size_t count, CounterPair* pairs) {
  const auto value_at = [=](size_t i) {
    uint32_t value = 0;
    std::memcpy(&value, list + i * kListedBytes, sizeof value);
    return value & ((1U << kSliceBits) - 1);
  };
  in_steps(count, value_at, [=](size_t i, uint32_t value) {
    __builtin_prefetch(pairs + get_counter_pair(value_at(i + kListedAhead)));
    CounterPair pair = pairs[get_counter_pair(value)];
    count_cells(pair.low, pair.high, get_counter_bit(value));
    pairs[get_counter_pair(value)] = pair;
  });
}

Totals count_values(std::span<const uint32_t> values, CounterPair* pairs) {
  Totals found;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i + kValuesAhead < values.size())
      __builtin_prefetch(pairs + get_counter_pair(values[i + kValuesAhead]));
    CounterPair& pair = pairs[get_counter_pair(values[i])];
    const CounterPair old = pair;
    count_cells(pair.low, pair.high, get_counter_bit(values[i]));
    found.distinct += pair.low != old.low ? 1 : 0;
    found.repeated += pair.high != old.high ? 1 : 0;
  }
  return found;
}

class CpuCounterArray final : public CounterArray {
 public:
  CpuCounterArray(InstructionSet set, unsigned threads)
      : instruction_set_(set),
        threads_(threads),
        pages_(kCounterArrayBytes, Pages::Size::huge),
        stripes_(threads == 1 ? 1 : std::bit_ceil(size_t{2} * threads)),
        sharded_section_(stripes_.size(), threads) {}

  void add(KeyBatch& keys, const SequenceToken& sequence_token) override {
    CpuBatch& batch = CpuBatch::of(keys);
    const std::span values(static_cast<const uint32_t*>(batch.integers().values), batch.size());
    Sizes sizes{};
    if (!has_cells_) {
      in_steps(
          values.size(), [=](size_t i) { return values[i] >> kSliceBits; },
          [&](size_t, size_t slice) { sizes[slice] += kListedBytes; });
    }
    Sizes offsets{};
    bool is_listed = false;
    sequence_token.run_in_order(claiming_, [&] {
      if (sequence_token.index() == 0) populate(sizes, sequence_token.pipeline());
      is_listed = !has_cells_ && claim(sizes, offsets);
      if (!is_listed && !has_cells_) make_cells(sequence_token);
    });
    is_listed ? list(batch, values, sizes, offsets, sequence_token)
              : update_cells(batch, values, sequence_token.rebase_to(first_with_cells_));
  }

  Totals totals() override {
    Totals all;
    if (has_cells_) {
      for (const Stripe& stripe : stripes_) all += stripe.totals;
    } else {
      std::vector<Scratch<uint8_t>> cells(std::min(threads_, processors()));
      Pipeline().run_each(static_cast<unsigned>(cells.size()), kSlices,
                          [&](unsigned thread, const SequenceToken& sequence_token) {
                            count_list(sequence_token.index(), cells[thread].reserve(kSliceBytes));
                          });
    }
    for (const Totals& listed : listed_totals_) all += listed;
    return all;
  }

 private:
  using Sizes = std::array<uint32_t, kSlices>;

  struct alignas(64) Stripe {
    Totals totals;
  };

  uint8_t* get_list(size_t slice) const { return pages_.data() + slice * (kSliceBytes + kStagger); }

  // Those who wait for the first batch help, and do not meet on every fresh page.
  void populate(const Sizes& sizes, Pipeline& pipeline) const {
    pipeline.parallel_for(kSlices, [&](size_t slice) {
      if (sizes[slice] > 0) pages_.populate(slice * kSliceBytes, kSliceBytes);
    });
  }

  // Only if all fit.
  bool claim(const Sizes& sizes, Sizes& offsets) {
    uint32_t longest = 0;
    for (size_t i = 0; i < kSlices; ++i) longest = std::max(longest, listed_[i] + sizes[i]);
    if (longest > kListBytes) return false;
    offsets = listed_;
    for (size_t i = 0; i < kSlices; ++i) listed_[i] += sizes[i];
    ++listing_;
    return true;
  }

  // Sorted in the cache first, as a store to any of 512 pages would wait for its translation.
  void list(CpuBatch& batch, std::span<const uint32_t> values, const Sizes& sizes,
            const Sizes& offsets, const SequenceToken& sequence_token) {
    // Each value is stored as four bytes, so each list has a spare one.
    uint8_t* sorted = batch.listed_values().reserve(values.size() * kListedBytes + kSlices);
    Sizes cursors{};
    for (size_t i = 1; i < kSlices; ++i) cursors[i] = cursors[i - 1] + sizes[i - 1] + 1;
    in_steps(
        values.size(), [&](size_t i) { return &cursors[values[i] >> kSliceBits]; },
        [](size_t, uint32_t* cursor) { return std::exchange(*cursor, *cursor + kListedBytes); },
        [=](size_t i, size_t at) { std::memcpy(sorted + at, &values[i], sizeof(uint32_t)); });
    for (size_t i = 0; i < kSlices; ++i) {
      const size_t ahead = (i + kListsAhead) % kSlices;
      for (size_t at = 0; at < std::min<size_t>(sizes[ahead] + 63, kKiB); at += 64)
        __builtin_prefetch(get_list(ahead) + offsets[ahead] + at, 1);
      std::memcpy(get_list(i) + offsets[i], sorted + cursors[i] - sizes[i], sizes[i]);
    }
    if (--listing_ == 0 && has_cells_) sequence_token.pipeline().wake_all();
  }

  void count_list(size_t slice, uint8_t* cells) {
    if (listed_[slice] == 0) return;
    std::memset(cells, 0, kSliceBytes);
    auto* pairs = reinterpret_cast<CounterPair*>(cells);
    count_listed(get_list(slice), listed_[slice] / kListedBytes, pairs);
    const CellCounts counts =
        count_set_cells(instruction_set_, {pairs, kSliceBytes / sizeof(CounterPair)});
    listed_totals_[slice] = {counts.low, counts.high};
  }

  void make_cells(const SequenceToken& sequence_token) {
    first_with_cells_ = sequence_token;
    has_cells_ = true;
    sequence_token.wait_until([&] { return listing_ == 0; });
    sequence_token.pipeline().parallel_for(kSlices, [&](size_t slice) {
      if (listed_[slice] == 0) return;
      const Pages cells(kSliceBytes, Pages::Size::huge);
      count_list(slice, cells.data());
      std::memcpy(pages_.data() + slice * kSliceBytes, cells.data(), kSliceBytes);
    });
  }

  void update_cells(CpuBatch& batch, std::span<const uint32_t> values,
                    const SequenceToken& sequence_token) {
    // Stripes interleave every two cache lines, so that small values spread over all of them.
    const size_t mask = stripes_.size() - 1;
    CountingSort<uint32_t>& groups = batch.values();
    groups.sort(
        values.size(), stripes_.size(), [=](size_t i) { return (values[i] >> 9) & mask; },
        [=](size_t i) { return values[i]; });
    sharded_section_.for_each_shard_range(sequence_token, [&](size_t first, size_t last) {
      stripes_[first].totals += count_values(groups.range(first, last), pages_.data<CounterPair>());
    });
  }

  InstructionSet instruction_set_;
  unsigned threads_;
  Pages pages_;
  OrderedSection claiming_;
  Sizes listed_{};                    // bytes
  std::atomic<unsigned> listing_{0};  // batches that have yet to fill what they claimed
  std::array<Totals, kSlices> listed_totals_{};
  std::atomic<bool> has_cells_{false};
  SequenceToken first_with_cells_;
  std::vector<Stripe> stripes_;
  ShardedSection sharded_section_;
};

}  // namespace

std::unique_ptr<CounterArray> CpuBackend::make_counter_array() {
  return std::make_unique<CpuCounterArray>(instruction_set_, threads_);
}

}  // namespace keysieve
