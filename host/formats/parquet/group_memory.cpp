#include "host/formats/parquet/group_memory.h"

#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kMinSpareBytes = 16 * kKiB;
constexpr size_t kLargeBytes = 2 * kHugePageBytes;
constexpr size_t kMaxKeptBytes = 128 * kMiB;

std::pmr::memory_resource& get_source(size_t bytes) {
  return bytes >= kLargeBytes ? *huge_memory() : *buffer_memory();
}

}  // namespace

void GroupMemory::begin(size_t own_bytes, SuggestMemory suggest_memory,
                        std::function<size_t()> borrow) {
  suggest_memory_ = std::move(suggest_memory);
  max_bytes_ = own_bytes_ = own_bytes;
  borrow_ = std::move(borrow);
}

void GroupMemory::reserve(Use use, size_t bytes) {
  size_t& reserved = reserved_bytes_.at(static_cast<size_t>(use));
  if (bytes <= reserved) return;
  ensure_capacity(bytes - reserved);
  held_ += bytes - std::exchange(reserved, bytes);
}

void GroupMemory::ensure_capacity(size_t bytes) {
  if (held_ + bytes > max_bytes_) free_spares();
  if (held_ + bytes > max_bytes_ && borrow_) max_bytes_ += std::exchange(borrow_, {})();
  if (held_ + bytes <= max_bytes_) return;
  throw Error("it needs more than the " + byte_size(max_bytes_) +
                  " that the memory cap leaves for it; use " + suggest_memory_(held_ + bytes) +
                  ", or write the file with smaller row groups",
              Error::Cause::memory_cap);
}

void GroupMemory::end() {
  for (size_t& reserved : reserved_bytes_) held_ -= std::exchange(reserved, 0);
  if (held_ > std::min(own_bytes_, kMaxKeptBytes)) free_spares();
}

void* GroupMemory::do_allocate(size_t bytes, size_t /*alignment*/) {
  if (const auto spare = spares_.lower_bound(bytes);
      spare != spares_.end() && spare->first <= (bytes < kMinSpareBytes ? 0 : 2 * bytes)) {
    sizes_.emplace(spare->second, spare->first);
    return spares_.extract(spare).mapped();
  }
  // Large spares that are too small are outgrown.
  if (bytes >= kLargeBytes) free_spares(kLargeBytes, bytes);
  ensure_capacity(bytes);
  void* block = get_source(bytes).allocate(bytes, kAlignment);
  held_ += bytes;
  return block;
}

void GroupMemory::do_deallocate(void* block, size_t bytes, size_t /*alignment*/) {
  if (const auto size = sizes_.extract(block)) bytes = size.mapped();
  try {
    if (bytes >= kMinSpareBytes) return static_cast<void>(spares_.emplace(bytes, block));
  } catch (const std::bad_alloc&) {
    // Then it is not kept.
  }
  get_source(bytes).deallocate(block, bytes, kAlignment);
  held_ -= bytes;
}

void GroupMemory::free_spares(size_t min_size, size_t max_size) {
  for (auto spare = spares_.lower_bound(min_size);
       spare != spares_.end() && spare->first < max_size; spare = spares_.erase(spare)) {
    get_source(spare->first).deallocate(spare->second, spare->first, kAlignment);
    held_ -= spare->first;
  }
}

}  // namespace keysieve
