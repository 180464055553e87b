// So many keys that can be loaded from any position, each of which counts as a record.
#pragma once

#include "host/engine/engine.h"
#include "host/engine/key_sequence.h"

namespace keysieve {

// No more than the plan gives each thread records. The CPU wants few enough for the cache, and a
// GPU enough to fill it.
size_t count_range_batch_keys(const Engine& engine);

class RangeSequence final : public KeySequence {
 public:
  // Loads so many keys from the batch's first_key_index on. Any thread may call.
  using Load = std::function<void(Batch&, size_t count)>;

  // Batches have a multiple of `unit` keys, as `count` is.
  RangeSequence(Engine& engine, uint64_t count, size_t unit, Load load);

  void scan(const Callback& visit, const Pause& pause = {}) override;
  bool at_end() const override { return scanned_ == count_; }
  void record_for_replay(Batch& batch, const SequenceToken& sequence_token) override;
  void replay(const Callback& visit) override;
  void replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                   bool needs_keys) override;
  uint64_t key_count() const override { return scanned_; }
  uint64_t estimate_distinct_keys() const override { return estimate_initial_keys(count_, count_); }
  uint64_t estimated_key_count() const override { return count_; }

 private:
  // Takes batches from `next` up to `end`, while visit() returns true.
  void run(uint64_t& next, uint64_t end, bool needs_keys, const std::function<bool(Batch&)>& visit);

  Engine& engine_;
  uint64_t count_;
  size_t batch_keys_;
  Load load_;
  uint64_t scanned_ = 0;
  std::mutex holding_;
  uint64_t first_held_ = count_;
};

}  // namespace keysieve
