#include "host/backend/cpu/table_shard.h"

#include <algorithm>
#include <array>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/backend/cpu/table_probes.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/dispatch.h"
#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

constexpr size_t kProbesAhead = 48;

// The slots that hold the key, whatever their mark.
HWY_INLINE uint64_t matching_slots(const Bucket& bucket, Fingerprint key) {
  const hn::CappedTag<uint64_t, kBucketSlots> tag;
  HWY_ALIGN uint64_t differences[kBucketSlots];
  for (size_t at = 0; at < kBucketSlots; at += hn::MaxLanes(tag)) {
    const auto first = hn::Xor(hn::Load(tag, bucket.firsts + at), hn::Set(tag, key.first));
    const auto second = hn::Xor(hn::Load(tag, bucket.seconds + at), hn::Set(tag, key.second));
    hn::Store(hn::Or(first, hn::ShiftRight<1>(second)), tag, differences + at);
  }
  return equal_bits<kBucketSlots>(differences, uint64_t{0});
}

HWY_INLINE uint64_t empty_slots(const Bucket& bucket) {
  return equal_bits<kBucketSlots>(bucket.firsts, uint64_t{0});
}

using RowTag = hn::CappedTag<uint64_t, kBucketSlots>;
using Row = Wide<RowTag, kBucketSlots / hn::MaxLanes(RowTag())>;

// All ones in the lowest slot of a set.
HWY_INLINE Row get_lowest(uint64_t slots) {
  alignas(64) static constexpr auto kRows = [] {
    std::array<std::array<uint64_t, kBucketSlots>, 1 << kBucketSlots> rows{};
    for (size_t set = 1; set < rows.size(); ++set) rows[set][std::countr_zero(set)] = ~uint64_t{0};
    return rows;
  }();
  return Row::load(kRows[slots].data());
}

// What a loop knows as it is compiled. With aggregates, it takes the rest from the batch.
struct ProbeConfig {
  TableOp op;
  bool has_aggregates;
};

// Applies the operation to the first of the `candidate_slots`: the key's slot, or the empty one
// where it belongs. `absent` is 0 or 1: whether a key is new is a coin toss, so nothing here
// branches on it. Whole rows are stored, because a store to one slot has a late address, and the
// next probe would wait.
template <ProbeConfig P>
HWY_INLINE uint64_t update_slot(TableOp op, Shard& shard, Bucket& bucket, uint64_t candidate_slots,
                                Fingerprint key, uint64_t absent, uint64_t position) {
  const size_t slot = hwy::Num0BitsBelowLS1Bit_Nonzero64(candidate_slots);
  const Row chosen = get_lowest(candidate_slots);
  const auto add_bits = [&](uint64_t* row, uint64_t bits)
                            HWY_ATTR { (Row::load(row) | (Row(bits) & chosen)).store(row); };
  const uint64_t present = absent ^ 1;
  const uint64_t is_first_repeat = present & ~bucket.seconds[slot];
  constexpr Update kUpdate = P.op.update;
  if constexpr (P.op.adds_keys()) {
    add_bits(bucket.firsts, key.first);
    add_bits(bucket.seconds, key.second ^ (kUpdate == Update::add ? absent : 1));
    shard.size += absent;
  }
  if constexpr (kUpdate == Update::add) shard.repeated += is_first_repeat;

  if constexpr (P.has_aggregates) {
    Payloads& payloads = *get_payloads(&bucket);
    Aggregate held{payloads.counts[slot], payloads.best_ranks[slot]};
    if constexpr (kUpdate == Update::add) {
      const uint64_t old_best = held.best;
      held.merge(op.make_aggregate(1, position));
      (Row::load(payloads.counts) - chosen).store(payloads.counts);
      (Row::load(payloads.best_ranks) ^ (Row(old_best ^ held.best) & chosen))
          .store(payloads.best_ranks);
    }
    return op.read(held, position);
  } else {
    if constexpr (kUpdate == Update::update_best) add_bits(bucket.seconds, present);
    // The mark says that a second record has been counted, or that one has competed. Records come
    // in order, so the first to compete is the best.
    const uint64_t count = P.op.adds_keys() ? 1 + present : 2 * present - is_first_repeat;
    const uint64_t is_best = kUpdate == Update::update_best ? is_first_repeat : absent;
    return op.read({count, get_rank(Prefer::first, is_best ^ 1)}, 0);
  }
}

template <ProbeConfig P>
HWY_INLINE void prefetch_probe(const Probe& probe) {
  __builtin_prefetch(probe.bucket);
  if constexpr (P.has_aggregates) __builtin_prefetch(probe.bucket + 1);
}

// A probe that finds its bucket full waits for the next round, so that the next bucket is
// prefetched too. Records of one key wait alike, and so keep their order.
template <ProbeConfig P>
size_t probe_rounds(ProbeBatch batch, Shard* shards, Probe* probes, size_t count) {
  constexpr bool kReadsAny = P.has_aggregates && P.op.update == Update::none;
  const TableOp op{P.op.update, P.has_aggregates ? batch.op.prefer : Prefer::first,
                   kReadsAny ? batch.op.result_kind : P.op.result_kind, batch.op.min_count};
  size_t deferred = 0;
  for (size_t i = 0; i < std::min(count, kProbesAhead); ++i) prefetch_probe<P>(probes[i]);
  while (count > 0) {
    size_t waiting = 0;
    for (size_t i = 0; i < count; ++i) {
      if (i + kProbesAhead < count) prefetch_probe<P>(probes[i + kProbesAhead]);
      const Probe probe = probes[i];
      Shard& shard = shards[probe.shard];
      const Fingerprint key = stored_form(batch.keys[probe.record]);
      const uint64_t matches = matching_slots(*probe.bucket, key);
      const uint64_t candidate_slots = matches | empty_slots(*probe.bucket);
      if (HWY_UNLIKELY(candidate_slots == 0)) {
        probes[waiting] = {shard.buckets.after(probe.bucket), probe.record, probe.shard};
        prefetch_probe<P>(probes[waiting++]);
        continue;
      }
      const uint64_t absent = (matches - 1) >> 63;
      if (HWY_UNLIKELY(shard.size + absent > shard.max_keys)) {
        batch.selection_mask[probe.record] = kDeferred;
        ++deferred;
        continue;
      }
      uint64_t result = update_slot<P>(op, shard, *probe.bucket, candidate_slots, key, absent,
                                       batch.first_position + probe.record);
      if (is_numeric_result(op.result_kind))
        batch.values[probe.record] = std::exchange(result, kYes);
      batch.selection_mask[probe.record] = static_cast<uint8_t>(result);
    }
    count = waiting;
  }
  return deferred;
}

template <Update U, ResultKind R, bool HasAggregates = false>
constexpr auto kLoop = probe_rounds<ProbeConfig{{U, Prefer::first, R}, HasAggregates}>;

auto loop_for(TableOp op, bool has_aggregates) {
  using enum Update;
  using enum ResultKind;
  if (has_aggregates)
    return op.update == none ? kLoop<none, nothing, true> : kLoop<add, is_best, true>;
  if (op.update == add) return kLoop<add, is_best>;
  if (op.update == store) return kLoop<store, nothing>;
  if (op.update == update_best) return kLoop<update_best, is_in_build_side_and_best>;
  return op.result_kind == is_single ? kLoop<none, is_single> : kLoop<none, is_in_build_side>;
}

size_t run_all_probes(const ProbeBatch& batch, Shard* shards, std::span<Probe> probes) {
  return loop_for(batch.op, batch.has_aggregates)(batch, shards, probes.data(), probes.size());
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

size_t run_probes(InstructionSet set, const ProbeBatch& batch, Shard* shards,
                  std::span<Probe> probes) {
  return KS_DISPATCH(set, run_all_probes)(batch, shards, probes);
}

}  // namespace keysieve
#endif
