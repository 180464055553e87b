// Device pointers are addresses in a range that has no access rights. Only the simulated device can
// turn them into real ones.
#pragma once

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

namespace keysieve::testing {

[[noreturn]] inline void device_fault(const char* what) {
  static_cast<void>(std::fprintf(stderr, "simulated device fault: %s\n", what));
  std::abort();
}

class SimulatedMemory {
 public:
  SimulatedMemory()
      : decoy_(static_cast<char*>(
            mmap(nullptr, kRange, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    if (decoy_ == MAP_FAILED) device_fault("no address space");
  }
  SimulatedMemory(const SimulatedMemory&) = delete;
  SimulatedMemory& operator=(const SimulatedMemory&) = delete;
  ~SimulatedMemory() {
    if (!blocks_.empty()) device_fault("device memory was leaked");
    munmap(decoy_, kRange);
  }

  size_t used() {
    const std::lock_guard lock(mutex_);
    return used_;
  }

  // Addresses are never reused, so work that names released memory is caught.
  void* allocate(size_t bytes) {
    void* real = nullptr;
    if (posix_memalign(&real, kAlignment, bytes) != 0) return nullptr;
    std::memset(real, 0xa5, bytes);
    const std::lock_guard lock(mutex_);
    char* address = decoy_ + next_;
    next_ += (bytes / kAlignment + 2) * kAlignment;
    if (next_ > kRange) device_fault("no address space");
    blocks_[address] = {static_cast<char*>(real), bytes};
    used_ += bytes;
    return address;
  }

  void release(void* address) {
    const std::lock_guard lock(mutex_);
    const auto block = blocks_.find(static_cast<char*>(address));
    if (block == blocks_.end()) device_fault("released memory that was not allocated");
    std::free(block->second.real);
    used_ -= block->second.bytes;
    blocks_.erase(block);
  }

  bool is_device_address(const void* address) const {
    return address >= decoy_ && address < decoy_ + kRange;
  }

  template <class T>
  T* real(T* address, size_t bytes) {
    if (!is_device_address(address)) device_fault("a host pointer was used as device memory");
    const std::lock_guard lock(mutex_);
    const auto* requested = reinterpret_cast<const char*>(address);
    auto block = blocks_.upper_bound(requested);
    if (block == blocks_.begin()) device_fault("released memory was used");
    --block;
    const auto offset = static_cast<size_t>(requested - block->first);
    if (offset + bytes > block->second.bytes)
      device_fault("released or out-of-bounds memory was used");
    return reinterpret_cast<T*>(block->second.real + offset);
  }

  // Makes real every device pointer among a kernel's arguments.
  template <class Body>
  Body with_real_pointers(Body body) {
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(&body);  // stale bytes there could complete an address
#endif
    auto* bytes = reinterpret_cast<char*>(&body);
    for (size_t at = 0; at + sizeof(void*) <= sizeof body; at += sizeof(void*)) {
      void* word = nullptr;
      std::memcpy(static_cast<void*>(&word), bytes + at, sizeof word);
      if (!is_device_address(word)) continue;
      word = real(word, 0);
      std::memcpy(bytes + at, static_cast<void*>(&word), sizeof word);
    }
    return body;
  }

 private:
  static constexpr size_t kRange = size_t{1} << 34;
  static constexpr size_t kAlignment = 256;
  struct Allocation {
    char* real;
    size_t bytes;
  };

  char* decoy_;
  std::mutex mutex_;
  std::map<const char*, Allocation> blocks_;
  size_t next_ = 0;
  size_t used_ = 0;
};

}  // namespace keysieve::testing
