#include "host/runtime/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

#include "host/runtime/pipeline.h"
#include "host/runtime/thread_pool.h"

namespace keysieve {
namespace {

void* checked(void* mapping) {
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  return mapping;
}

void* map(size_t bytes) {
  return checked(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

// Where huge pages are always on, they would make untouched parts of a buffer resident.
void* map_small_pages(size_t bytes) {
  void* memory = map(bytes);
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  return memory;
}

void* map_huge_pages(size_t bytes) {
  const size_t whole = Pages::whole(bytes);
  auto* wide = static_cast<uint8_t*>(map(whole + kHugePageBytes));
  const auto address = reinterpret_cast<uintptr_t>(wide);
  const size_t before = round_up(address, kHugePageBytes) - address;
  if (before > 0) munmap(wide, before);
  munmap(wide + before + whole, kHugePageBytes - before);
  madvise(wide + before, whole, MADV_HUGEPAGE);
  return wide + before;
}

void* map_pages(size_t bytes, Pages::Size size) {
  return size == Pages::Size::huge && bytes >= kHugePageBytes ? map_huge_pages(bytes)
                                                              : map_small_pages(bytes);
}

class BufferMemory final : public std::pmr::memory_resource {
 public:
  explicit BufferMemory(Pages::Size size) : size_(size) {}

 private:
  static constexpr size_t kMapFrom = 64 * kKiB;

  void* do_allocate(size_t bytes, size_t alignment) override {
    if (bytes >= kMapFrom) return map_pages(bytes, size_);
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, size_t bytes, size_t alignment) override {
    if (bytes >= kMapFrom) {
      munmap(memory, bytes);
    } else {
      std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
    }
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Pages::Size size_;
};

}  // namespace

Pages::Pages(size_t bytes, Size size) : data_(map_pages(bytes, size)), bytes_(bytes) {}

Pages::~Pages() {
  if (bytes_ > 0) munmap(data_, bytes_);
}

size_t Pages::whole(size_t bytes) { return round_up(bytes, static_cast<size_t>(getpagesize())); }

void Pages::populate(size_t offset, size_t bytes) const {
  if (offset < bytes_)
    madvise(data() + offset, std::min(bytes, bytes_ - offset), MADV_POPULATE_WRITE);
}

void Pages::populate_all(unsigned threads) const {
  Pipeline().run_each(std::min(threads, processors()), bytes_ / kHugePageBytes,
                      [&](unsigned, const SequenceToken& sequence_token) {
                        populate(sequence_token.index() * kHugePageBytes, kHugePageBytes);
                      });
}

Pages Pages::take_front(size_t bytes) {
  Pages front;
  front.bytes_ = whole(bytes);
  front.data_ = std::exchange(data_, data() + front.bytes_);
  bytes_ -= front.bytes_;
  return front;
}

void touch_pages(void* begin, void* end) {
  for (auto* byte = static_cast<volatile uint8_t*>(begin); byte < end; byte += kPageBytes)
    *byte = 0;
}

std::pmr::memory_resource* buffer_memory() {
  static BufferMemory memory(Pages::Size::small);
  return &memory;
}

std::pmr::memory_resource* huge_memory() {
  static BufferMemory memory(Pages::Size::huge);
  return &memory;
}

}  // namespace keysieve
