#include "tests/support/null_device.h"

#include <array>

namespace keysieve::testing {
namespace {

constexpr size_t kNullDeviceBytes = size_t{80} << 30;
constexpr std::align_val_t kPinnedAlignment{256};

// Every allocation has this address, which nothing reads.
void* get_null_allocation() {
  alignas(256) static std::array<uint8_t, 256> memory;
  return memory.data();
}

class NullEvent final : public Event {
 public:
  void synchronize() override {}
};

// NOLINTBEGIN(readability-named-parameter)
class NullStream final : public Stream {
 public:
  void* try_allocate(size_t) override { return get_null_allocation(); }
  void release(void*) noexcept override {}
  void upload(void*, const void*, size_t) override {}
  void download(void* host, const void*, size_t bytes) override { std::memset(host, 0, bytes); }
  void copy(void*, const void*, size_t) override {}
  void fill(void*, size_t, uint8_t) override {}
  void launch(size_t, const Kernel&) override {}
  void exclusive_sum(const uint32_t*, uint32_t*, size_t) override {}
  void sort_pairs(const uint32_t*, const uint64_t*, uint32_t*, uint64_t*, size_t, int) override {}
  void exclusive_union_by_key(const uint32_t*, const Block*, Block*, size_t) override {}
  void group_by_region(BatchKeys, size_t, uint32_t, RegionTiles) override {}
  void record(Event&) override {}
  void wait_for(const Event&) override {}
  void synchronize() override {}
};

class NullDevice final : public Device {
 public:
  NullDevice() { verified_kernel_groups = UINT32_MAX; }

  std::string name() const override { return "null"; }
  size_t total_bytes() const override { return kNullDeviceBytes; }
  size_t l2_cache_bytes() const override { return size_t{50} << 20; }
  size_t free_bytes() override { return kNullDeviceBytes; }
  void synchronize() override {}
  void* try_allocate(size_t) override { return get_null_allocation(); }
  void release(void*) noexcept override {}
  void* allocate_pinned(size_t bytes) override { return ::operator new(bytes, kPinnedAlignment); }
  void release_pinned(void* memory) noexcept override {
    ::operator delete(memory, kPinnedAlignment);
  }
  bool try_pin(void*, size_t) override { return true; }
  void unpin(void*) noexcept override {}
  bool holds(const void*) override { return false; }
  void await_foreign(void*) override {}
  void await_foreign_event(void*) override {}
  std::unique_ptr<Stream> make_stream() override { return std::make_unique<NullStream>(); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<NullEvent>(); }
};
// NOLINTEND(readability-named-parameter)

}  // namespace

std::shared_ptr<Device> make_null_device() { return std::make_shared<NullDevice>(); }

}  // namespace keysieve::testing
