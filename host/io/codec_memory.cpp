#include "host/io/codec_memory.h"

#include "host/runtime/memory.h"

namespace keysieve {
namespace {

// Holds the block's size.
constexpr size_t kPrefixBytes = 64;

void* allocate_for_codec(void* /*unused*/, size_t count, size_t size) {
  try {
    const size_t bytes = kPrefixBytes + count * size;
    void* block = buffer_memory()->allocate(bytes, kPrefixBytes);
    *static_cast<size_t*>(block) = bytes;
    return static_cast<char*>(block) + kPrefixBytes;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace

const lzma_allocator kXzAllocator{allocate_for_codec, free_for_codec, nullptr};

void* allocate_for_bzip2(void* unused, int count, int size) {
  return allocate_for_codec(unused, static_cast<size_t>(count), static_cast<size_t>(size));
}

void free_for_codec(void* /*unused*/, void* memory) {
  if (memory == nullptr) return;
  void* block = static_cast<char*>(memory) - kPrefixBytes;
  buffer_memory()->deallocate(block, *static_cast<size_t*>(block), kPrefixBytes);
}

}  // namespace keysieve
