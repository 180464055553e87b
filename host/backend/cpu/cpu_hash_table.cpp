// The CPU's fingerprint table: shards that grow one at a time within a shared budget.
#include <algorithm>
#include <bit>

#include "host/backend/cpu/cpu_backend.h"
#include "host/backend/cpu/cpu_batch.h"
#include "host/backend/cpu/shard_sizes.h"
#include "host/runtime/sharded_section.h"

namespace keysieve {
namespace {

constexpr size_t kMinShards = 32;
constexpr size_t kMaxShards = 1024;
constexpr size_t kChunkBuckets = 1024;
constexpr size_t kChunkSlots = kChunkBuckets * kBucketSlots;

class CpuHashTable final : public HashTable {
 public:
  CpuHashTable(InstructionSet set, unsigned threads, const HashTableSpec& spec)
      : instruction_set_(set),
        threads_(threads),
        stride_(spec.keeps_aggregates ? 2 : 1),
        shards_(std::clamp(std::bit_ceil(size_t{4} * threads), kMinShards, kMaxShards)),
        shard_bits_(std::countr_zero(shards_.size())),
        sizes_(spec, shards_.size(), threads, stride_ * sizeof(Bucket)),
        sharded_section_(shards_.size(), threads) {
    // One mapping, so that small shards share huge pages.
    size_t total = 0;
    for (size_t i = 0; i < shards_.size(); ++i) total += Pages::whole(sizes_.bytes(i));
    Pages all(total, Pages::Size::huge);
    all.populate_all(threads);  // otherwise all batches would wait for the first
    for (size_t i = 0; i < shards_.size(); ++i)
      shards_[i] = make_shard(i, all.take_front(sizes_.bytes(i)));
  }

  ApplyResult apply(TableOp op, KeyBatch& keys, uint64_t first_position,
                    const SequenceToken& sequence_token) override {
    CpuBatch& batch = CpuBatch::of(keys);
    const Fingerprint* fingerprints = batch.fingerprints();
    const int shift = 64 - shard_bits_;
    const auto get_shard = [=](size_t i) {
      return static_cast<uint32_t>(fingerprints[i].first >> shift);
    };
    CountingSort<Probe>& probes = batch.probes();
    probes.sort(batch.size(), shards_.size(), get_shard,
                [&](size_t i) { return Probe{nullptr, static_cast<uint32_t>(i), get_shard(i)}; });

    ApplyResult answer;
    answer.selection_mask = batch.selection_mask();
    if (is_numeric_result(op.result_kind)) answer.values = batch.wide_results();
    const ProbeBatch work{op,
                          stride_ == 2,
                          fingerprints,
                          first_position,
                          answer.selection_mask.data(),
                          answer.values.data()};
    const auto probe_shards = [&](size_t first, size_t last) {
      for (size_t i = first; i < last; ++i) {
        const BucketArray buckets = shards_[i].buckets;
        for (Probe& probe : probes[i])
          probe.bucket = buckets.bucket(buckets.home_index(fingerprints[probe.record].first));
      }
      answer.deferred +=
          run_probes(instruction_set_, work, shards_.data(), probes.range(first, last));
    };
    const auto add_to_shards = [&](size_t first, size_t last) {
      if (first == 0 && has_overloaded_shard_) grow_crowded_shards(sequence_token);
      for (size_t i = first; i < last; ++i) {
        if (sizes_.grow_if_needed(i, shards_[i].size, probes[i].size(), batch.size()))
          grow(i, sequence_token.pipeline());
        answer.added -= shards_[i].size;
      }
      probe_shards(first, last);
      for (size_t i = first; i < last; ++i) {
        answer.added += shards_[i].size;
        if (sizes_.is_overloaded(i, shards_[i].size)) has_overloaded_shard_ = true;
      }
    };
    if (op.adds_keys()) {
      sharded_section_.for_each_shard_range(sequence_token, add_to_shards);
    } else if (op.update == Update::update_best) {
      sharded_section_.for_each_shard_range(sequence_token, probe_shards);
    } else {
      probe_shards(0, shards_.size());
    }
    return answer;
  }

  Totals totals() override {
    Totals totals;
    for (const Shard& shard : shards_) totals += {shard.size, shard.repeated};
    return totals;
  }

  size_t bytes() override {
    size_t total = 0;
    for (const Shard& shard : shards_) total += shard.pages.bytes();
    return total;
  }

  size_t chunks() override {
    size_t max_value = 0;
    for (const Shard& shard : shards_) max_value = std::max(max_value, shard.buckets.count);
    return (max_value / kChunkBuckets + 1) * shards_.size();
  }

  std::span<KeyAggregate> list(size_t chunk, Aggregate threshold, KeyBatch& into) override {
    KeyAggregate* listed = CpuBatch::of(into).listed().reserve(kChunkSlots);
    size_t count = 0;
    const BucketArray buckets = shards_[chunk % shards_.size()].buckets;
    const size_t first = chunk / shards_.size() * kChunkBuckets;
    for (size_t at = first; at < std::min(first + kChunkBuckets, buckets.count); ++at) {
      Bucket* bucket = buckets.bucket(at);
      for (size_t slot = 0; slot < kBucketSlots; ++slot) {
        const Fingerprint key{bucket->firsts[slot], bucket->seconds[slot]};
        const Aggregate held = buckets.stride == 1
                                   ? Aggregate{(key.first & 1) + (key.second & 1), 0}
                                   : Aggregate{get_payloads(bucket)->counts[slot],
                                               get_payloads(bucket)->best_ranks[slot]};
        listed[count] = {stored_form(key), held};
        count += held.is_greater(threshold) ? 1 : 0;
      }
    }
    return {listed, count};
  }

  bool reserve(uint64_t key_count) override {
    if (!sizes_.can_hold(key_count)) return false;
    Pipeline().run_each(threads_, shards_.size(),
                        [&](unsigned, const SequenceToken& sequence_token) {
                          const size_t shard = sequence_token.index();
                          if (sizes_.reserve(shard, key_count))
                            grow(shard, sequence_token.pipeline());
                        });
    return true;
  }

 private:
  Shard make_shard(size_t index, Pages pages) const {
    const BucketArray buckets{pages.data<Bucket>(), sizes_.bytes(index) / sizeof(Bucket) / stride_,
                              static_cast<uint32_t>(stride_), shard_bits_};
    return {std::move(pages), buckets, 0, sizes_.max_keys(index)};
  }

  // A shard that grows in its ordered section holds up every later batch, so many grow together, a
  // little before they must, on all the threads that then wait.
  void grow_crowded_shards(const SequenceToken& sequence_token) {
    sharded_section_.await_all_sections(sequence_token);
    has_overloaded_shard_ = false;
    std::vector<size_t> growing;
    for (size_t i = 0; i < shards_.size(); ++i) {
      if (sizes_.grow_early_if_needed(i, shards_[i].size)) growing.push_back(i);
    }
    sequence_token.pipeline().parallel_for(
        growing.size(), [&](size_t i) { grow(growing[i], sequence_token.pipeline()); });
  }

  void grow(size_t index, Pipeline& pipeline) {
    Shard& shard = shards_[index];
    Shard larger = make_shard(index, Pages(sizes_.bytes(index), Pages::Size::huge));
    move_keys(shard.buckets, larger.buckets, pipeline);
    larger.size = shard.size;
    larger.repeated = shard.repeated;
    std::swap(shard, larger);
  }

  InstructionSet instruction_set_;
  unsigned threads_;
  size_t stride_;
  std::vector<Shard> shards_;
  int shard_bits_;
  ShardSizes sizes_;
  ShardedSection sharded_section_;
  std::atomic<bool> has_overloaded_shard_{false};
};

}  // namespace

std::unique_ptr<HashTable> CpuBackend::make_hash_table(const HashTableSpec& spec) {
  return std::make_unique<CpuHashTable>(instruction_set_, threads_, spec);
}

}  // namespace keysieve
