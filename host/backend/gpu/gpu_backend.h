// The GPU backend. Each batch has a stream, so one batch's copies overlap another's kernels.
#pragma once

#include "host/backend/backend.h"
#include "host/backend/gpu/known_answer_test.h"
#include "host/backend/gpu/pinned_memory.h"
#include "host/simd/instruction_set.h"

namespace keysieve {

class GpuBackend final : public Backend {
 public:
  struct Options {
    InstructionSet instruction_set;
    size_t region_bytes = 0;     // see region_pass.h; zero derives it from the L2 cache
    bool is_under_test = false;  // by verify(), which it then does not start again
  };

  GpuBackend(std::shared_ptr<Device> device, Options options, Pages pinned_arena = {})
      : device_(std::move(device)), options_(options), pinned_(*device_, std::move(pinned_arena)) {}

  static GpuBackend& of(Backend& backend) { return static_cast<GpuBackend&>(backend); }

  std::string name() const override { return "gpu (" + device_->name() + ")"; }
  std::pmr::memory_resource* input_memory() override {
    return options_.is_under_test ? buffer_memory() : &pinned_;
  }
  std::unique_ptr<KeyBatch> make_batch(HashKey hash_key) override;
  std::unique_ptr<HashTable> make_hash_table(const HashTableSpec& spec) override;
  std::unique_ptr<PartitionAggregator> make_partition_aggregator(const AggregationSpec& spec,
                                                                 size_t max_entries) override;
  size_t get_aggregator_bytes_per_entry(const AggregationSpec& spec) const override;
  std::unique_ptr<CounterArray> make_counter_array() override;
  std::unique_ptr<Filter> make_filter(FilterShape shape) override;

  // Runs the group's known-answer test, unless the device has passed it. Throws WrongAnswer.
  void verify(KernelGroup group);

  Device& device() const { return *device_; }
  InstructionSet instruction_set() const { return options_.instruction_set; }
  // On an H100, whose L2 cache has 50 MiB, regions of 8 to 16 MiB were fastest.
  size_t region_bytes() const {
    return options_.region_bytes != 0 ? options_.region_bytes : device_->l2_cache_bytes() / 3;
  }

 private:
  std::shared_ptr<Device> device_;
  Options options_;
  PinnedMemory pinned_;
  std::mutex verification_mutex_;
};

}  // namespace keysieve
