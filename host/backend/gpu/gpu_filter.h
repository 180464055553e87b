// A Bloom or counter filter in device memory.
#pragma once

#include "host/backend/gpu/region_pass.h"

namespace keysieve {

class GpuFilter final : public Filter {
 public:
  GpuFilter(GpuBackend& backend, FilterShape shape);

  static GpuFilter& of(Filter& filter) { return static_cast<GpuFilter&>(filter); }

  void insert(KeyBatch& keys, const SequenceToken& sequence_token) override;
  SelectionMask test_and_insert(KeyBatch& keys, const SequenceToken& sequence_token) override;
  SelectionMask query(KeyBatch& keys) override;
  void load(const std::function<void(std::span<Block>)>& fill) override;
  void store(const std::function<void(std::span<const Block>)>& take) override;

  const RegionPass& region_pass() const { return region_pass_; }
  // Inserts keys in device memory without the region pass.
  void insert_directly(Stream& stream, BatchKeys keys, size_t key_count) const;

 private:
  struct HostChunks;
  struct SortedProbes;

  FilterView view() const { return {blocks_.get(), ProbePlan(shape_)}; }
  // It does not read the filter.
  SortedProbes sort_probes(GpuBatch::ProbeScratch& scratch, BatchKeys keys, size_t key_count) const;

  Device& device_;
  std::pmr::memory_resource* pinned_;
  FilterShape shape_;
  DeviceArray<Block> blocks_;
  RegionPass region_pass_;
  UpdateOrder order_;
};

}  // namespace keysieve
