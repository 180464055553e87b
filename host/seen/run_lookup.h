// Looks keys up in a run, at a cost that follows their number and not the run's size.
#pragma once

#include <atomic>

#include "host/seen/run_format.h"
#include "host/simd/instruction_set.h"

namespace keysieve {

// Reads small chunks of a file one by one, until a part of it has been asked for so often that
// loading all of that part is cheaper. Mapping the file would escape the memory cap.
class CachedFile {
 public:
  CachedFile(const File& file, const RunLayout& layout, std::atomic<int64_t>& spare_memory);
  ~CachedFile();

  // Null unless the bytes are in memory.
  const uint8_t* cached(uint64_t offset, size_t size) const {
    const size_t within = offset % kChunkBytes;
    const uint8_t* chunk = chunks_[offset / kChunkBytes].data.load(std::memory_order_acquire);
    return chunk != nullptr && within + size <= kChunkBytes ? chunk + within : nullptr;
  }
  Bytes read(uint64_t offset, size_t size, Scratch<uint8_t>& scratch);

 private:
  static constexpr size_t kChunkBytes = kHugePageBytes;
  struct Chunk {
    std::atomic<const uint8_t*> data{nullptr};
    std::atomic<uint64_t> reads{0};
    Pages pages;
  };

  const File& file_;
  uint64_t bytes_;
  uint64_t index_bytes_;
  std::atomic<int64_t>& spare_memory_;
  std::vector<Chunk> chunks_;
};

class RunLookup {
 public:
  RunLookup(const File& file, RunName name, std::atomic<int64_t>& spare_memory)
      : file_(file), layout_(name), cache_(file, layout_, spare_memory) {}

  // Moves the keys that the run lacks to the front, with their indexes, and returns how many. Each
  // of the others gets its date, at its index.
  size_t keep_absent(InstructionSet set, std::span<Fingerprint> keys, uint32_t* indexes,
                     Date* dates);

 private:
  bool find_date(const IndexEntry& entry, Fingerprint key, Scratch<uint8_t>& scratch, Date& date);

  const File& file_;
  RunLayout layout_;
  CachedFile cache_;
};

}  // namespace keysieve
