#include <algorithm>

#include "host/backend/gpu/gpu_batch.h"

namespace keysieve {
namespace {

constexpr uint64_t kMaxSpareKeys = uint64_t{1} << 22;

// Borrowed keys leave their selection flags on the device.
size_t count_deferred(GpuBatch& batch, SelectionMask downloaded) {
  batch.wait();
  if (downloaded.size() == batch.size())
    return static_cast<size_t>(std::count(downloaded.begin(), downloaded.end(), kDeferred));
  return batch.count_with([&](Stream& stream, uint64_t* found) {
    stream.launch(batch.size(), FindDeferred{batch.selection_mask(), found});
  });
}

class GpuHashTable final : public HashTable {
 public:
  GpuHashTable(GpuBackend& backend, const HashTableSpec& spec)
      : backend_(backend),
        device_(backend.device()),
        spec_(spec),
        max_slots_(spec.max_bytes / sizeof(Slot)),
        totals_(device_),
        order_(device_) {}

  ApplyResult apply(TableOp op, KeyBatch& keys, uint64_t first_position,
                    const SequenceToken& sequence_token) override {
    GpuBatch& batch = GpuBatch::of(keys);
    ApplyResult answer;
    bool full = false;
    batch.submit([&](Stream& stream) {
      const BatchRecords records{batch.hash(), first_position};
      uint8_t* selection_mask = batch.selection_mask();
      uint64_t* values = is_numeric_result(op.result_kind) ? batch.values() : nullptr;
      const auto has_results = [&] { return op.result_kind != ResultKind::nothing || full; };
      const bool rejects_lower_ranks = op.result_kind == ResultKind::is_best && op.competes();
      if (rejects_lower_ranks) stream.fill(selection_mask, batch.size(), kYes);
      const bool commutes = op.result_kind == ResultKind::nothing || op.update == Update::none;
      order_.enqueue(sequence_token, stream, commutes, [&] {
        if (!slots_ || op.adds_keys()) ensure_space(op.adds_keys() ? batch.size() : 0);
        full = op.adds_keys() ? full_ : has_deferred_.load();
        const UpdateTable<BatchRecords> update{view(), op, full, records, totals_.stripes()};
        if (rejects_lower_ranks)
          return stream.launch(batch.size(),
                               RejectLowerRanks{update, batch.size(), selection_mask});
        if (op.update != Update::none) stream.launch(batch.size(), update);
        if (has_results()) {
          stream.launch(batch.size(), ReadRecordResults<BatchRecords>{view(), op, full, records,
                                                                      selection_mask, values});
        }
      });
      if (has_results()) answer.selection_mask = batch.download_selection_mask();
      if (values != nullptr) answer.values = batch.download_values();
    });
    answer.deferred = full ? count_deferred(batch, answer.selection_mask) : 0;
    if (answer.deferred > 0) has_deferred_ = true;
    return answer;
  }

  Totals totals() override { return totals_.read(*device_.make_stream()); }

  size_t bytes() override { return capacity_ * sizeof(Slot); }

  size_t chunks() override { return (capacity_ + kListedSlots - 1) / kListedSlots; }

  std::span<KeyAggregate> list(size_t chunk, Aggregate threshold, KeyBatch& into) override {
    const size_t first = chunk * kListedSlots;
    return GpuBatch::of(into).list(slots_.get() + first,
                                   std::min<size_t>(kListedSlots, capacity_ - first), threshold);
  }

  bool try_rank(const TopKCallback& ranking) override {
    GpuBatch(backend_, {}).rank(slots_.get(), capacity_, ranking);
    return true;
  }

  bool reserve(uint64_t key_count) override {
    if (key_count > max_slots_ || count_slots(key_count) > max_slots_) return false;
    // At a load of 0.4, most keys are in their first slot.
    return count_slots(key_count) <= capacity_ ||
           (!full_ && try_grow(count_slots(key_count), key_count * 5 / 2));
  }

 private:
  SlotTable view() const { return {slots_.get(), capacity_}; }

  // Assumes that every record is a new key, and asks the device only when that would not fit.
  void ensure_space(size_t incoming) {
    if (full_) return;
    if (slots_ && count_slots(max_keys_ + incoming) > capacity_) {
      device_.synchronize();
      max_keys_ = totals().distinct;
    }
    max_keys_ += incoming;
    const uint64_t min_capacity = count_slots(max_keys_);
    if (min_capacity <= capacity_) return;
    // Device memory is cheap to allocate and growth is not, so a job's table has room for each
    // record.
    // Otherwise it has room for several batches, so that the device is rarely asked.
    const uint64_t spare_keys = std::min<uint64_t>(16 * incoming, kMaxSpareKeys);
    const uint64_t record_count = spec_.estimated_records ? spec_.estimated_records() : 0;
    full_ = !try_grow(min_capacity,
                      record_count >= max_keys_
                          ? std::max(record_count * 3 / 2, 2 * capacity_)
                          : std::max({2 * min_capacity, count_slots(max_keys_ + spare_keys),
                                      4 * capacity_, count_slots(spec_.estimate_distinct_keys)}));
    if (!slots_) fail_to_allocate(min_capacity * sizeof(Slot));
  }

  // No work on the table may be pending.
  bool try_grow(uint64_t min_capacity, uint64_t capacity) {
    // The first table holds a batch whatever the budget, or spilling would never end.
    if (slots_ && min_capacity > max_slots_) return false;
    // Growth holds both tables, for which the device has room only up to half of the budget.
    if (capacity > max_slots_ / 2) capacity = max_slots_;
    min_capacity = std::max(min_capacity, std::min(capacity, capacity_ + capacity_ / 8));
    capacity = std::max(capacity, min_capacity);
    DeviceArray<Slot> larger = try_allocate<Slot>(device_, capacity);
    // Others may have taken device memory since the budget was set.
    while (!larger && capacity > min_capacity) {
      capacity = std::max(capacity / 4 * 3, min_capacity);
      larger = try_allocate<Slot>(device_, capacity);
    }
    if (!larger) return false;
    const std::unique_ptr<Stream> stream = device_.make_stream();
    stream->zero(larger.get(), capacity * sizeof(Slot));
    stream->launch(capacity_, MoveSlots{slots_.get(), {larger.get(), capacity}});
    stream->synchronize();
    slots_ = std::move(larger);
    capacity_ = capacity;
    return true;
  }

  GpuBackend& backend_;
  Device& device_;
  HashTableSpec spec_;
  uint64_t max_slots_;
  DeviceArray<Slot> slots_;
  uint64_t capacity_ = 0;
  uint64_t max_keys_ = 0;  // a bound on the keys in the table
  bool full_ = false;
  std::atomic<bool> has_deferred_{false};
  DeviceTotals totals_;
  UpdateOrder order_;
};

}  // namespace

std::unique_ptr<HashTable> GpuBackend::make_hash_table(const HashTableSpec& spec) {
  verify(KernelGroup::hash_table);
  return std::make_unique<GpuHashTable>(*this, spec);
}

}  // namespace keysieve
