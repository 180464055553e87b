#include <algorithm>
#include <bit>

#include "host/backend/cpu/cpu_backend.h"
#include "host/backend/cpu/cpu_batch.h"
#include "host/runtime/sharded_section.h"

namespace keysieve {
namespace {

// Chunks stay in the cache between being read or written and being checksummed.
constexpr size_t kChunkBlocks = 256 * kKiB / sizeof(Block);

class CpuFilter final : public Filter {
 public:
  CpuFilter(InstructionSet set, unsigned threads, FilterShape shape)
      : instruction_set_(set),
        shape_(shape),
        pages_(shape.bytes(), Pages::Size::huge),
        stripes_(threads == 1 ? 1 : std::bit_ceil(size_t{2} * threads)),
        sharded_section_(stripes_, threads) {}

  void insert(KeyBatch& keys, const SequenceToken& sequence_token) override {
    update(CpuBatch::of(keys), sequence_token, nullptr);
  }

  SelectionMask test_and_insert(KeyBatch& keys, const SequenceToken& sequence_token) override {
    const SelectionMask is_new = CpuBatch::of(keys).selection_mask();
    std::fill(is_new.begin(), is_new.end(), 0);
    update(CpuBatch::of(keys), sequence_token, is_new.data());
    return is_new;
  }

  SelectionMask query(KeyBatch& keys) override {
    const SelectionMask matches = CpuBatch::of(keys).selection_mask();
    query_blocks(instruction_set_, pages_.data<Block>(), shape_, {keys.fingerprints(), keys.size()},
                 matches.data());
    return matches;
  }

  std::optional<uint8_t> test_and_insert_alone(Fingerprint key) override {
    return probe_single_key(instruction_set_, pages_.data<Block>(), lone_shape_, key, true) == 0
               ? 1
               : 0;
  }

  std::optional<uint8_t> query_alone(Fingerprint key) override {
    return probe_single_key(instruction_set_, pages_.data<Block>(), lone_shape_, key, false);
  }

  void load(const std::function<void(std::span<Block>)>& fill) override {
    const size_t count = shape_.bytes() / sizeof(Block);
    for (size_t at = 0; at < count; at += kChunkBlocks) {
      fill({pages_.data<Block>() + at, std::min(kChunkBlocks, count - at)});
    }
  }

  void store(const std::function<void(std::span<const Block>)>& take) override { load(take); }

 private:
  // The visits of a constant count unroll, and their divisions vanish.
  template <uint32_t Visits>
  void sort_visits(CpuBatch& batch) const {
    const Fingerprint* keys = batch.fingerprints();
    uint32_t bits[Visits];
    for (uint32_t visit = 0; visit < Visits; ++visit) bits[visit] = shape_.count_probe_bits(visit);
    const uint64_t blocks = shape_.blocks;
    const size_t mask = stripes_ - 1;
    const auto get_probe = [=](size_t i) {
      const auto record = static_cast<uint32_t>(i / Visits);
      const auto visit = static_cast<uint32_t>(i % Visits);
      return RecordVisit{get_block_probe(keys[record], blocks, visit, bits[visit]), record};
    };
    // Stripes interleave every two cache lines.
    batch.probe_count().sort(
        batch.size() * Visits, stripes_,
        [=](size_t i) { return (get_probe(i).visit.block >> 2) & mask; }, get_probe);
  }

  void update(CpuBatch& batch, const SequenceToken& sequence_token, uint8_t* is_new) {
    constexpr std::array kSorts{&CpuFilter::sort_visits<1>, &CpuFilter::sort_visits<2>,
                                &CpuFilter::sort_visits<3>, &CpuFilter::sort_visits<4>};
    (this->*kSorts.at(shape_.probe_count() - 1))(batch);
    sharded_section_.for_each_shard_range(sequence_token, [&](size_t first, size_t last) {
      insert_probes(instruction_set_, pages_.data<Block>(), shape_.counts,
                    batch.probe_count().range(first, last), is_new);
    });
  }

  InstructionSet instruction_set_;
  FilterShape shape_;
  SingleKeyShape lone_shape_{shape_};
  Pages pages_;
  size_t stripes_;
  ShardedSection sharded_section_;
};

}  // namespace

std::unique_ptr<Filter> CpuBackend::make_filter(FilterShape shape) {
  return std::make_unique<CpuFilter>(instruction_set_, threads_, shape);
}

}  // namespace keysieve
