#include "host/engine/spill_policy.h"

namespace keysieve {
namespace {

// A table with more keys than this share of the records proves that the input is not nearly all
// duplicates, in whatever order they come.
constexpr double kMinDistinctFraction = 1.0 / 80;
constexpr double kMinSample = 100'000;
constexpr double kSampleStep = 1.1;
// A smaller table is mostly in the cache.
constexpr double kMinSlowTable = 48 * kMiB;
// A larger one costs more, in page faults and growth, than a second pass.
constexpr double kMaxStreamingTable = 4 * kGiB;
// A full table that aggregates fewer than a quarter of the records is not worth its probes.
constexpr double kMaxDeferredFraction = 0.75;

}  // namespace

void SpillPolicy::record_batch(size_t records, const HashTable::ApplyResult& answer,
                               uint64_t estimated_records) {
  const std::lock_guard lock(mutex_);
  now_.records += static_cast<double>(records);
  now_.distinct += static_cast<double>(answer.added);
  deferred_ += answer.deferred;
  if (const std::optional<uint64_t> forced = engine_.tuning().table_records) {
    should_spill_ = now_.records >= static_cast<double>(*forced);
    return;
  }
  if (deferred_ > 0) {
    // Emptying the table costs about as much as deferring that many keys.
    records_since_deferral_ += records;
    if (deferred_ < costs_.table_bytes / costs_.bytes_per_key) return;
    if (static_cast<double>(deferred_) >
        kMaxDeferredFraction * static_cast<double>(records_since_deferral_))
      should_spill_ = true;
    return;
  }

  if (now_.records < (samples_.empty() ? kMinSample : samples_.back().records * kSampleStep))
    return;
  if (samples_.empty() && now_.records >= 4 * kMinSample) {
    // A row group is one batch. Among even keys, its first half has a quarter of its repeats.
    const double half = now_.records / 2;
    samples_.push_back({half, std::min(now_.distinct, half - (now_.records - now_.distinct) / 4)});
  }
  samples_.push_back(now_);
  const auto later_half =
      std::ranges::upper_bound(samples_, now_.records / 2, {}, &CardinalitySample::records);
  if (later_half == samples_.begin()) return;
  const auto all = static_cast<double>(estimated_records);
  expects_partitions_ =
      all > 4 * now_.records &&
      is_spill_beneficial(CardinalityModel(later_half[-1], now_).estimate_distinct(all), all);
  if (expects_partitions_ && now_.distinct > kMinDistinctFraction * all) should_spill_ = true;
}

bool SpillPolicy::is_spill_beneficial(double distinct, double records) const {
  const double table = distinct * static_cast<double>(costs_.bytes_per_key);
  const double entries = (records + static_cast<double>(costs_.later_records)) *
                         static_cast<double>(costs_.bytes_per_entry);
  const auto budget = static_cast<double>(costs_.table_bytes);
  const bool is_slow = table >= (costs_.spill_adds_pass ? kMaxStreamingTable : kMinSlowTable) &&
                       2 * table >= entries;
  // These are guesses, and a job that does fit in memory must not fail for want of disk.
  return (is_slow || table > 1.5 * budget) &&
         engine_.spill_space().has_space(static_cast<uint64_t>(1.5 * entries));
}

uint64_t SpillPolicy::records_to_expect(uint64_t estimated_records) const {
  if (!expects_partitions_) return estimated_records;
  return static_cast<uint64_t>(static_cast<double>(estimated_records) * kMinDistinctFraction *
                               1.25);
}

}  // namespace keysieve
