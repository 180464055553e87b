#include "host/similarity/band_buckets.h"

namespace keysieve {
namespace {

// A bucket's number is that of its first item's key, so most of an item's buckets lie in a few
// short ranges. Each is read and written at once, which matters on disk.
struct BucketRange {
  uint64_t first;
  uint64_t end;
  size_t loaded_index;
};

struct BucketRanges {
  explicit BucketRanges(std::span<const uint64_t> buckets) {
    for (const uint64_t bucket : buckets) {
      if (bucket != kNoPosition) sorted[bucket_count++] = bucket;
    }
    std::sort(sorted.begin(), sorted.begin() + static_cast<ptrdiff_t>(bucket_count));
    for (size_t i = 0; i < bucket_count; ++i) {
      if (range_count == 0 || sorted[i] - ranges[range_count - 1].first >= Bands::kMaxKeys)
        ranges[range_count++] = {sorted[i], sorted[i], loaded_count};
      BucketRange& range = ranges[range_count - 1];
      loaded_count += sorted[i] + 1 - std::exchange(range.end, sorted[i] + 1);
      loaded_indexes[i] = loaded_count - 1;
    }
  }

  std::span<const BucketRange> get_ranges() const { return std::span(ranges).first(range_count); }

  std::array<uint64_t, Bands::kMaxKeys> sorted;
  std::array<size_t, Bands::kMaxKeys> loaded_indexes;
  std::array<BucketRange, Bands::kMaxKeys> ranges;
  size_t bucket_count = 0;
  size_t range_count = 0;
  size_t loaded_count = 0;
};

}  // namespace

BandBuckets::BandBuckets(Engine& engine, NearStore& store, uint64_t bucket_count, Options options)
    : store_(store),
      options_(options),
      entry_items_(engine.spill_space(),
                   engine.reserve_memory_share(
                       8, options.is_reordered ? store.size() * sizeof(uint64_t) : 0)),
      buckets_(engine.spill_space(), engine.reserve_memory_share(2, bucket_count * sizeof(Bucket))),
      loaded_(Bands::kMaxKeys * Bands::kMaxKeys) {
  buckets_.extend(bucket_count * sizeof(Bucket));
}

void BandBuckets::prefetch(uint64_t item, std::span<const uint64_t> buckets) const {
  bool is_shared = false;
  for (const uint64_t bucket : buckets) {
    if (bucket == kNoPosition) continue;
    is_shared = true;
    buckets_.prefetch_resident(bucket * sizeof(Bucket));
  }
  if (is_shared) store_.prefetch_state(item);
}

void BandBuckets::decide_item(uint64_t item, std::span<const uint64_t> buckets) {
  const BucketRanges ranges(buckets);
  if (ranges.bucket_count == 0) return;
  const auto get_loaded = [&](const BucketRange& range) {
    return std::span(loaded_).subspan(range.loaded_index, range.end - range.first);
  };
  for (const BucketRange& range : ranges.get_ranges())
    buckets_.read(range.first * sizeof(Bucket), to_mutable_bytes(get_loaded(range)));
  std::array<Bucket*, Bands::kMaxKeys> pointers;
  const std::span own_buckets = std::span(pointers).first(ranges.bucket_count);
  for (size_t i = 0; i < own_buckets.size(); ++i)
    own_buckets[i] = &loaded_[ranges.loaded_indexes[i]];

  if (!store_.known_items().contains(item)) {
    if (const std::optional<ItemState> removed = find_match(item, own_buckets))
      return store_.set_state(item, *removed);
    if (options_.is_join) return;
  }
  uint64_t entry = 0;
  for (Bucket* bucket : own_buckets) {
    if (const auto empty_slot = std::ranges::find(*bucket, 0); empty_slot != bucket->end()) {
      if (entry == 0) entry = make_entry(item);
      *empty_slot = entry;
    }
  }
  if (entry == 0) return;
  for (const BucketRange& range : ranges.get_ranges())
    buckets_.write(range.first * sizeof(Bucket), to_bytes(get_loaded(range)));
}

uint64_t BandBuckets::make_entry(uint64_t item) {
  if (!options_.is_reordered) return item + 1;
  entry_items_.write(entry_count_ * sizeof item, to_bytes(std::span(&item, 1)));
  return ++entry_count_;
}

uint64_t BandBuckets::get_item(uint64_t entry) const {
  uint64_t item = entry - 1;
  if (options_.is_reordered)
    entry_items_.read(item * sizeof item, to_mutable_bytes(std::span(&item, 1)));
  return item;
}

// Of several matches it takes the one that was decided first, which no later item can change.
std::optional<ItemState> BandBuckets::find_match(uint64_t item,
                                                 std::span<const Bucket* const> buckets) const {
  std::array<uint64_t, Bands::kMaxKeys * kBucketItems> candidates;
  auto end = candidates.begin();
  for (const Bucket* bucket : buckets) {
    for (const uint64_t entry : *bucket) {
      if (entry == 0) break;
      if (end == candidates.begin() || end[-1] != entry) *end++ = entry;
    }
  }
  if (end == candidates.begin()) return std::nullopt;
  std::sort(candidates.begin(), end);
  end = std::unique(candidates.begin(), end);

  std::array<uint8_t, kMaxSignatureBytes> signature;
  std::array<uint8_t, kMaxSignatureBytes> other;
  for (uint64_t& candidate : std::span(candidates.begin(), end)) {
    candidate = get_item(candidate);
    store_.prefetch_signature(candidate);
  }
  store_.read_signatures(item, 1, signature.data());
  for (const uint64_t candidate : std::span(candidates.begin(), end)) {
    store_.read_signatures(candidate, 1, other.data());
    const uint32_t agreements = count_agreements(signature.data(), other.data());
    if (agreements >= store_.bands().min_agreements())
      return ItemState{candidate, agreements, ItemState::removed};
  }
  return std::nullopt;
}

}  // namespace keysieve
