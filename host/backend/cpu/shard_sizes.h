// How large each shard of the CPU's table is, at first and as it grows.
#pragma once

#include <vector>

#include "host/backend/backend.h"

namespace keysieve {

// Threads may call this side by side for different shards.
class ShardSizes {
 public:
  ShardSizes(const HashTableSpec& spec, size_t shards, unsigned threads, size_t bucket_bytes);

  size_t bytes(size_t shard) const { return shards_[shard].bytes; }
  size_t max_keys(size_t shard) const;

  // Called before a shard with `distinct` keys takes `incoming` records of a batch. Returns whether
  // it must grow first, to bytes(). Once at its share of the budget, a shard keeps its size.
  bool grow_if_needed(size_t shard, uint64_t distinct, size_t incoming, size_t batch_records);
  // Whether a shard will soon have to grow, and whether it does so along with one that will.
  bool is_overloaded(size_t shard, uint64_t distinct) const {
    return distinct > shards_[shard].growth_threshold;
  }
  bool grow_early_if_needed(size_t shard, uint64_t distinct);
  bool can_hold(uint64_t table_key_count) const;
  // Returns whether the shard must grow to bytes(), for its part of `table_key_count` keys.
  bool reserve(size_t shard, uint64_t table_key_count);

 private:
  struct alignas(64) State {
    size_t bytes = 0;
    double ideal_bytes = 0;  // before rounding to pages
    uint64_t records = 0;
    uint64_t table_records = 0;
    uint64_t growth_threshold = 0;  // in keys
  };

  size_t count_keys(size_t bytes, double load) const;
  double compute_bytes(double keys, double load) const;
  double estimated_final_bytes(const State& state, uint64_t distinct) const;
  void grow(State& state, uint64_t distinct, uint64_t available) const;
  void resize(State& state, double ideal_bytes) const;

  std::function<uint64_t()> estimated_records_;
  size_t bucket_bytes_;
  size_t max_bytes_;  // of one shard
  std::vector<State> shards_;
};

}  // namespace keysieve
