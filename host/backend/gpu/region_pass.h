// Takes a large batch through a filter one region at a time; see region_kernels.h.
#pragma once

#include <optional>

#include "host/backend/gpu/gpu_batch.h"

namespace keysieve {

class RegionPass {
 public:
  // A region has up to `region_bytes`.
  RegionPass(FilterView filter, size_t region_bytes);

  // A smaller batch meets each block too rarely to gain. Nothing if the filter has too few or too
  // many regions.
  std::optional<uint64_t> get_min_key_count() const;
  // The caller gives the tiles their arrays.
  RegionTiles plan_tiles(size_t key_count) const;
  void insert(Stream& stream, BatchKeys keys, size_t key_count, RegionTiles tiles) const;

  // For use within the batch's submit(). They do nothing and return false if the batch is too small
  // to gain, or the device has no room for its hashes.
  bool try_insert(Stream& stream, GpuBatch& batch) const;
  bool try_query(Stream& stream, GpuBatch& batch) const;

 private:
  std::optional<RegionTiles> try_allocate_tiles(GpuBatch& batch) const;

  FilterView filter_;
  uint64_t blocks_;  // of all planes
  uint32_t region_bits_;
};

}  // namespace keysieve
