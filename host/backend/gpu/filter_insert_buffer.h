// Collects a job's batches on the device, until they are enough for a filter's region pass.
#pragma once

#include "host/backend/gpu/gpu_filter.h"

namespace keysieve {

class FilterInsertBuffer {
 public:
  // It takes at most `max_bytes` of device memory. `estimate_key_count` is 0 if it is unknown.
  FilterInsertBuffer(Device& device, GpuFilter& filter, size_t max_bytes,
                     std::function<uint64_t()> estimate_key_count)
      : device_(device),
        filter_(filter),
        max_bytes_(max_bytes),
        estimate_key_count_(std::move(estimate_key_count)),
        order_(device) {}

  // Every batch of a pass calls this.
  void insert(KeyBatch& keys, const SequenceToken& sequence_token);
  // After that pass.
  void finish();

 private:
  void allocate_buffers();
  void flush(Stream& stream);

  Device& device_;
  GpuFilter& filter_;
  size_t max_bytes_;
  std::function<uint64_t()> estimate_key_count_;
  UpdateOrder order_;
  std::once_flag allocated_;
  DeviceArray<Fingerprint> fingerprints_;
  DeviceArray<uint64_t> tile_hashes_;
  DeviceArray<uint16_t> tile_starts_;
  size_t capacity_ = 0;  // zero if batches go straight to the filter
  size_t size_ = 0;
};

}  // namespace keysieve
