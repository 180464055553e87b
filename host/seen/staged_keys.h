// New keys that wait in memory for their run. They are partitioned into parts by their leading bits
// as they come, so that sorting takes a few parts at a time and needs no second copy.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "host/runtime/memory.h"
#include "kernels/fingerprint.h"

namespace keysieve {

class StagedKeys {
 public:
  // `sorted_bytes` counts the keys of others too, with which these will be sorted.
  StagedKeys(size_t bytes, size_t sorted_bytes);

  // Takes as many as fit, and returns the rest.
  std::span<const Fingerprint> add(std::span<const Fingerprint> keys);
  size_t size() const { return size_; }
  void clear();

  // Visits every key whose first half is from `min_value` to `max_value`, and some of their
  // neighbours.
  void for_each_near(uint64_t min_value, uint64_t max_value,
                     const std::function<void(std::span<const Fingerprint>)>& visit) const;

 private:
  struct Part {
    Fingerprint* next = nullptr;
    Fingerprint* end = nullptr;  // of the last block, the only one with room
  };

  size_t get_part(uint64_t first) const { return first >> (64 - part_bits_); }
  void add_block(size_t part);

  size_t capacity_;
  int part_bits_;
  std::vector<Part> parts_;
  std::vector<std::vector<const Fingerprint*>> blocks_;  // of each part
  Pages pages_;
  size_t blocks_used_ = 0;
  size_t size_ = 0;
};

}  // namespace keysieve
