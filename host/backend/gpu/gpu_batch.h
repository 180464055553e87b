// A batch's keys on the GPU, with its stream and its scratch space.
#pragma once

#include <variant>

#include "host/backend/gpu/device_array.h"
#include "host/backend/gpu/gpu_backend.h"
#include "host/backend/gpu/gpu_shingler.h"
#include "host/runtime/memory.h"

namespace keysieve {

// The most that a batch lists at once.
inline constexpr size_t kListedSlots = size_t{1} << 16;

// Keys are uploaded with the work that first needs them, so a pass that only copies records does
// not use the device.
//
// No work is pending after a call that has thrown: the job may then free any buffer or structure.
class GpuBatch final : public KeyBatch, private DeviceKeys {
 public:
  // See sorted_probe_kernels.h.
  struct ProbeScratch {
    explicit ProbeScratch(Stream& own_stream) : stream(own_stream) {}

    Stream& stream;
    DeviceScratch<uint32_t> blocks{stream}, sorted_blocks{stream}, tail_blocks{stream};
    DeviceScratch<uint64_t> entries{stream}, sorted_entries{stream};
    DeviceScratch<Block> tail_masks{stream}, earlier_masks{stream};
  };
  // See region_kernels.h.
  struct RegionScratch {
    explicit RegionScratch(Stream& own_stream) : stream(own_stream) {}

    Stream& stream;
    DeviceScratch<uint64_t> hashes{stream};
    DeviceScratch<uint16_t> starts{stream}, places{stream};
    DeviceScratch<uint8_t> counts{stream};
  };

  GpuBatch(GpuBackend& backend, HashKey hash_key);

  static GpuBatch& of(KeyBatch& keys) { return static_cast<GpuBatch&>(keys); }

  void load_packed(TextKeys keys, size_t count) override;
  std::optional<size_t> try_load_lines(Bytes text, uint8_t terminator) override;
  void load_integers(IntegerKeys keys, size_t count) override;
  void load_fingerprints(std::span<const Fingerprint> keys) override;
  const Fingerprint* fingerprints() override;
  const uint8_t* digests(Digest digest) override;
  Shingles shingles(ShingleSpec spec) override;
  MinHashes min_hashes(ShingleSpec spec) override;

  DeviceKeys* device_keys() override { return this; }
  // Whether the keys came from a program's device memory.
  bool is_borrowed() const { return is_borrowed_; }

  bool is_pending() const override { return is_pending_; }
  void wait() override;

  // Calls enqueue(stream). It waits for that work unless the batch is asynchronous.
  template <class Enqueue>
  void submit(Enqueue&& enqueue) {
    is_pending_ = true;
    try {
      enqueue(*stream_);
    } catch (...) {
      wait();
      throw;
    }
    if (!is_async()) wait();
  }
  // The same, but it always waits.
  template <class Enqueue>
  void run(Enqueue&& enqueue) {
    submit(enqueue);
    wait();
  }

  // For keys that lie elsewhere on the device. Submits enqueue(stream, selection_mask, values), in
  // which the array that `result_kind` does not use is null, and then the download of the other.
  Results compute_results(size_t key_count, ResultKind result_kind,
                          const std::function<void(Stream&, uint8_t*, uint64_t*)>& enqueue);
  // Calls enqueue(stream, counter) with a zeroed word of device memory, and returns what it became.
  uint64_t count_with(const std::function<void(Stream&, uint64_t*)>& enqueue);

  // The keys that exceed the threshold, in up to kListedSlots slots.
  std::span<KeyAggregate> list(const Slot* slots, size_t count, Aggregate threshold);
  // Takes any number of slots through `ranking`.
  void rank(const Slot* slots, size_t count, const TopKCallback& ranking);

  // For use within submit(). The pointers are to device memory.
  IntegerKeys integers();
  BatchKeys hash();
  const Score* upload_scores(std::span<const Score> scores) {
    return stage_and_upload(scores_, host_scores_, scores);
  }
  const uint32_t* upload_record_indexes(std::span<const uint32_t> indexes) {
    return stage_and_upload(record_indexes_, host_record_indexes_, indexes);
  }
  uint8_t* selection_mask() {
    return results_ != nullptr ? results_ : selection_mask_.reserve(size());
  }
  uint64_t* values() { return values_.reserve(size()); }
  ProbeScratch& probe_scratch() { return probe_scratch_; }
  RegionScratch& region_scratch() { return region_scratch_; }
  // The bytes have arrived after wait(). Empty for borrowed keys.
  SelectionMask download_selection_mask();
  std::span<uint64_t> download_values();

 private:
  void borrow_integers(IntegerKeys keys, size_t count, uint8_t* results) override;
  void borrow_text(const uint8_t* text, IntegerKeys offsets, size_t count, uint64_t first_byte,
                   uint64_t end_byte, uint8_t* results) override;
  uint64_t read_offset(IntegerKeys offsets, size_t index) override;
  size_t find_first_invalid_key(IntegerKeys offsets, size_t count, uint64_t text_bytes,
                                uint64_t longest) override;

  void start_batch(size_t size, size_t text_bytes, uint8_t* results = nullptr);
  template <class T>
  T* upload(DeviceScratch<T>& to, const void* from, size_t count) {
    if (count > 0) upload_bytes(to.reserve(count), from, count * sizeof(T));
    return to.data();
  }
  // An upload from memory that is not pinned would wait for the stream's earlier work.
  template <class T>
  T* stage_and_upload(DeviceScratch<T>& to, Scratch<T>& pinned, std::span<const T> items) {
    std::ranges::copy(items, pinned.reserve(items.size()));
    return upload(to, pinned.data(), items.size());
  }
  void upload_bytes(void* to, const void* from, size_t bytes);
  TextKeys lines();
  const Fingerprint* store_fingerprints();
  void hash_text_keys(TextKeys lines, Fingerprint* out);
  // Returns how many keys exceed the threshold, which may be more than it has listed.
  uint64_t list_on_device(const Slot* slots, size_t count, Aggregate threshold);
  std::span<KeyAggregate> download_listed(size_t count);

  GpuBackend& backend_;
  HashKey hash_key_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Event> uploaded_;  // tells the time of copying from that of kernels
  std::variant<TextKeys, IntegerKeys, const Fingerprint*> keys_;
  std::optional<uint8_t> terminator_;  // of text whose lines the device has yet to find
  size_t text_bytes_ = 0;
  uint8_t* results_ = nullptr;
  bool is_pending_ = false;
  bool has_timed_upload_ = false;
  bool is_borrowed_ = false;
  bool on_device_ = false;
  bool may_have_long_keys_ = true;
  bool hashed_ = false;
  const Fingerprint* known_fingerprints_ = nullptr;

  DeviceScratch<uint8_t> input_{*stream_};
  DeviceScratch<uint32_t> line_index_{*stream_};
  DeviceScratch<uint32_t> starts_{*stream_};
  DeviceScratch<uint32_t> leaf_counts_{*stream_};
  DeviceScratch<uint32_t> first_leaf_{*stream_};
  DeviceScratch<Fingerprint> leaves_{*stream_};
  DeviceScratch<Fingerprint> fingerprints_{*stream_};
  DeviceScratch<Score> scores_{*stream_};
  DeviceScratch<uint32_t> record_indexes_{*stream_};
  DeviceScratch<uint64_t> values_{*stream_};
  DeviceScratch<KeyAggregate> listed_{*stream_};
  DeviceScratch<uint64_t> counter_{*stream_};
  DeviceScratch<uint8_t> selection_mask_{*stream_};
  DeviceScratch<uint32_t> digests_{*stream_};
  ProbeScratch probe_scratch_{*stream_};
  RegionScratch region_scratch_{*stream_};
  GpuShingler shingler_{*stream_, backend_.input_memory()};
  Scratch<uint32_t> host_starts_{backend_.input_memory()};  // or the line index
  Scratch<Score> host_scores_{backend_.input_memory()};
  Scratch<uint32_t> host_record_indexes_{backend_.input_memory()};
  Scratch<Fingerprint> host_fingerprints_{backend_.input_memory()};
  Scratch<uint8_t> host_digests_{backend_.input_memory()};
  Scratch<uint8_t> host_selection_mask_{backend_.input_memory()};
  Scratch<uint64_t> host_values_{backend_.input_memory()};
  Scratch<KeyAggregate> host_listed_{backend_.input_memory()};
};

// Makes the device run each batch's update of a structure after the previous batch's.
class UpdateOrder {
 public:
  explicit UpdateOrder(Device& device) : updated_(device.make_event()) {}

  // Updates that commute are only enqueued in order, and may overlap on the device.
  template <class Enqueue>
  void enqueue(const SequenceToken& sequence_token, Stream& stream, bool commutes,
               Enqueue&& update) {
    sequence_token.run_in_order(ordered_section_, [&] {
      if (!commutes) stream.wait_for(*updated_);
      update();
      if (!commutes) stream.record(*updated_);
    });
  }

 private:
  std::unique_ptr<Event> updated_;
  OrderedSection ordered_section_;
};

// The totals that kernels keep with note_record().
class DeviceTotals {
 public:
  explicit DeviceTotals(Device& device)
      : stripes_(allocate_zeroed<TotalsStripe>(device, kTotalsStripes)) {}

  TotalsStripe* stripes() const { return stripes_.get(); }
  // Waits for the stream.
  Totals read(Stream& stream) const;
  void clear(Stream& stream) const {
    stream.zero(stripes_.get(), kTotalsStripes * sizeof(TotalsStripe));
  }

 private:
  DeviceArray<TotalsStripe> stripes_;
};

}  // namespace keysieve
