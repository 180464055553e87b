// Temporary bytes at offsets that the caller chooses. The first are held in memory. Threads may
// write different ranges side by side, and later read any.
#pragma once

#include <mutex>

#include "host/io/spill.h"

namespace keysieve {

class SpillArray {
 public:
  SpillArray(SpillSpace& space, size_t held_bytes)
      : space_(space), held_(held_bytes + 1, Pages::Size::huge), held_bytes_(held_bytes) {}

  void write(uint64_t offset, Bytes bytes);
  void read(uint64_t offset, MutableBytes into) const;
  // Makes the bytes below `size` readable. Those that have not been written are zero.
  void extend(uint64_t size) {
    constexpr uint8_t kZero = 0;
    if (size > held_bytes_) write(size, {&kZero, 1});
  }
  // Starts to fetch bytes that will be read soon.
  void prefetch(uint64_t offset, size_t bytes) const;
  // The same for one cache line, but only from memory.
  void prefetch_resident(uint64_t offset) const {
    if (offset < held_bytes_) __builtin_prefetch(held_.data() + offset);
  }

 private:
  size_t held_part(uint64_t offset, size_t bytes) const {
    return offset < held_bytes_ ? std::min<uint64_t>(bytes, held_bytes_ - offset) : 0;
  }

  SpillSpace& space_;
  Pages held_;
  size_t held_bytes_;
  std::mutex creating_;
  File file_;
};

}  // namespace keysieve
