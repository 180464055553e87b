// What the memory plan allows the reading of input.
#pragma once

#include "host/runtime/memory.h"

namespace keysieve {

struct ReadLimits {
  size_t block_bytes = 0;
  // Zero if each thread has room for a record in every byte of a block. Otherwise those that it has
  // room for, and those that all the batches with more may have together.
  size_t batch_records = 0;
  size_t dense_records = 0;
  size_t longest_record = 0;
  size_t memory_per_record_byte = 0;  // the memory limit divided by longest_record
  size_t largest_window = 0;
  size_t header_bytes = 0;  // of all the unlike headers that a second pass needs
  // For decompressing later files while the current one is busy.
  size_t files_ahead = 0;
  size_t bytes_ahead = 0;
  // For batches that cannot be cut. Each thread has its own bytes, and the earliest batch the
  // reserve too.
  size_t whole_batch_records = 0;
  size_t whole_batch_bytes = 0;
  size_t reserve_bytes = 0;
};

inline constexpr size_t kLongestRecord = kGiB;
inline constexpr size_t kLongestLineEnd = 2;
// The memory limit divided by ReadLimits::header_bytes.
inline constexpr size_t kMemoryPerHeaderByte = 32;
inline constexpr size_t kLargestWindowAhead = 8 * kMiB;

// The room that a block has before it, for the start of a record that began in an earlier one.
// A GPU's large blocks get less, since all of it is pinned.
constexpr size_t compute_headroom(size_t block_bytes) {
  return round_up(block_bytes <= 3 * kMiB ? block_bytes : block_bytes / 4, 64);
}

}  // namespace keysieve
