// Host memory that the GPU can copy from without staging.
#pragma once

#include "host/runtime/memory.h"
#include "kernels/device.h"

namespace keysieve {

// Pinning is slow, so the first requests come from one arena, whose pages can be made resident
// while CUDA starts. The arena does not reuse what is freed.
class PinnedMemory final : public std::pmr::memory_resource {
 public:
  PinnedMemory(Device& device, Pages arena)
      : device_(device),
        arena_(std::move(arena)),
        is_arena_pinned_(arena_.bytes() > 0 && device.try_pin(arena_.data(), arena_.bytes())) {
    if (!is_arena_pinned_) arena_ = Pages();
  }
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory() override {
    if (is_arena_pinned_) device_.unpin(arena_.data());
  }

 private:
  static constexpr size_t kAlignment = 256;

  void* do_allocate(size_t bytes, size_t /*alignment*/) override {
    const size_t size = round_up(bytes + 1, kAlignment);
    for (size_t offset = used_bytes_; size <= arena_.bytes() - offset;) {
      if (used_bytes_.compare_exchange_weak(offset, offset + size)) return arena_.data() + offset;
    }
    return device_.allocate_pinned(bytes);
  }
  void do_deallocate(void* memory, size_t /*bytes*/, size_t /*alignment*/) override {
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(memory) - reinterpret_cast<uintptr_t>(arena_.data());
    if (offset >= arena_.bytes()) device_.release_pinned(memory);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Device& device_;
  Pages arena_;
  bool is_arena_pinned_;
  std::atomic<size_t> used_bytes_{0};
};

}  // namespace keysieve
