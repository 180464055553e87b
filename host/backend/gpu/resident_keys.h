// All of an input's fingerprints in device memory. They are grouped there, and only results return.
#pragma once

#include "host/backend/gpu/gpu_batch.h"

namespace keysieve {

class ResidentKeys {
 public:
  struct Spec {
    TableOp op;  // by which the results are read
    bool is_scored;
    size_t max_bytes;
    std::function<uint64_t()> estimate_key_count;  // of the whole input; 0 if unknown
  };
  struct BatchInfo {
    uint64_t first_key_index = 0;
    uint64_t first_record = 0;
    size_t record_count = 0;
    std::span<const uint32_t> record_indexes{};  // of each key; empty if every record has one
    const Score* scores = nullptr;
  };

  ResidentKeys(GpuBackend& backend, Spec spec);

  // Every batch of the first pass calls this. After an overflow it stores nothing.
  void append(KeyBatch& keys, const BatchInfo& info, const SequenceToken& sequence_token);
  bool has_overflowed() const { return has_overflowed_; }

  // After that pass. Returns false if the keys or their table do not fit.
  bool try_build_table();
  // Threads may call this side by side. The results belong to `batch`, which keeps any keys that it
  // has loaded for this range.
  Results read_results(KeyBatch& batch, uint64_t first_key_index, size_t key_count) const;

 private:
  struct Columns {
    DeviceArray<Fingerprint> fingerprints;
    DeviceArray<Score> scores;
    DeviceArray<uint32_t> record_numbers;

    ResidentColumns view() const {
      return {fingerprints.get(), scores.get(), record_numbers.get()};
    }
  };

  bool has_record_numbers() const { return spec_.op.result_kind == ResultKind::best_position; }
  bool has_counts() const;
  uint64_t compute_max_keys() const;
  bool try_reserve(uint64_t key_count);
  ResidentTable view() const {
    return {columns_.view(), slots_.get(), repeat_counts_.get(), slot_count_};
  }

  Device& device_;
  Spec spec_;
  OrderedSection append_section_;
  std::atomic<bool> has_overflowed_{false};
  Columns columns_;
  uint64_t capacity_ = 0;
  uint64_t key_count_ = 0;
  DeviceArray<uint64_t> slots_;
  DeviceArray<uint32_t> repeat_counts_;
  uint64_t slot_count_ = 0;
};

}  // namespace keysieve
