// A partition is uploaded whole, and goes through a table that has room for all of it.
#include <algorithm>

#include "host/backend/gpu/gpu_batch.h"

namespace keysieve {
namespace {

constexpr size_t kProbeBatchSize = size_t{1} << 18;

template <class Entry>
class GpuPartitionAggregator final : public PartitionAggregator {
 public:
  GpuPartitionAggregator(GpuBackend& backend, const AggregationSpec& spec, size_t max_entries)
      : spec_(spec),
        entries_(allocate<Entry>(backend.device(), max_entries)),
        slots_(allocate<Slot>(backend.device(), count_slots(max_entries))),
        highest_(
            allocate<Score>(backend.device(), kIsScored<Entry> ? count_slots(max_entries) : 1)),
        totals_(backend.device()),
        batch_(backend, {}) {}

  void begin(size_t build_side, size_t probe_side) override {
    build_side_ = build_side;
    probe_side_ = probe_side;
    added_ = 0;
  }

  void add(Bytes entries) override {
    batch_.run([&](Stream& stream) {
      stream.upload(entries_.get() + added_, entries.data(), entries.size());
    });
    added_ += entries.size() / sizeof(Entry);
  }

  bool is_balanced() override { return true; }

  Totals finish(const Sink& sink) override {
    const SlotTable table{slots_.get(), count_slots(added_)};
    Totals totals;
    batch_.run([&](Stream& stream) {
      const auto update = [&](TableOp op, size_t first, size_t count) {
        if (op.update == Update::none) return;
        if (kIsScored<Entry>) op.prefer = Prefer::nothing;
        stream.launch(count, UpdateTable<Entries>{
                                 table, op, false, {entries_.get(), first}, totals_.stripes()});
      };
      stream.zero(table.slots, table.capacity * sizeof(Slot));
      totals_.clear(stream);
      update(spec_.build_side, 0, build_side_);
      update(spec_.probe_side, build_side_, probe_side_);
      if constexpr (kIsScored<Entry>) {
        stream.zero(highest_.get(), table.capacity * sizeof(Score));
        for (uint32_t step = 0; step < CompeteByScore::kSteps; ++step)
          stream.launch(
              added_,
              CompeteByScore{
                  table, spec_.probe_side.prefer, {entries_.get(), 0}, highest_.get(), step});
      }
      totals = totals_.read(stream);
    });
    for (size_t first = build_side_; first < added_; first += kProbeBatchSize)
      sink(probe(table, first, std::min(kProbeBatchSize, added_ - first)));
    if (spec_.ranking) batch_.rank(table.slots, table.capacity, spec_.ranking);
    return totals;
  }

 private:
  using Entries = PartitionEntries<Entry>;

  Results probe(SlotTable table, size_t first, size_t count) {
    return batch_.compute_results(
        count, spec_.probe_side.result_kind,
        // NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes to them
        [&](Stream& stream, uint8_t* selection_mask, uint64_t* values) {
          stream.launch(
              count,
              ReadRecordResults<Entries>{
                  table, spec_.probe_side, false, {entries_.get(), first}, selection_mask, values});
        });
  }

  const AggregationSpec& spec_;
  DeviceArray<Entry> entries_;
  DeviceArray<Slot> slots_;
  DeviceArray<Score> highest_;
  DeviceTotals totals_;
  GpuBatch batch_;
  size_t build_side_ = 0;
  size_t probe_side_ = 0;
  size_t added_ = 0;
};

}  // namespace

std::unique_ptr<PartitionAggregator> GpuBackend::make_partition_aggregator(
    const AggregationSpec& spec, size_t max_entries) {
  verify(KernelGroup::partition_aggregator);
  return with_entry_type(
      spec.entries, [&]<class Entry>(Entry) -> std::unique_ptr<PartitionAggregator> {
        return std::make_unique<GpuPartitionAggregator<Entry>>(*this, spec, max_entries);
      });
}

size_t GpuBackend::get_aggregator_bytes_per_entry(const AggregationSpec& spec) const {
  const size_t slot = sizeof(Slot) + (spec.entries == EntryKind::scored ? sizeof(Score) : 0);
  return spec.entry_bytes() + slot * 4 / 3 + 1;
}

}  // namespace keysieve
