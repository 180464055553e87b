#include "host/seen/run_lookup.h"

#include "host/backend/cpu/filter_blocks.h"

namespace keysieve {
namespace {

// The reads of a chunk before it is loaded. Every look-up reads the index, so that goes early. Keys
// are also read for the filter's mistakes, and wait until the reads have cost as much as loading.
constexpr uint64_t kMaxIndexGap = 128;
constexpr uint64_t kMaxKeyGap = 1024;
constexpr size_t kLookupsAhead = 16;

}  // namespace

CachedFile::CachedFile(const File& file, const RunLayout& layout,
                       std::atomic<int64_t>& spare_memory)
    : file_(file),
      bytes_(layout.bytes()),
      index_bytes_(layout.key_offset(0)),
      spare_memory_(spare_memory),
      chunks_(bytes_ / kChunkBytes + 1) {}

CachedFile::~CachedFile() {
  for (const Chunk& chunk : chunks_) spare_memory_ += static_cast<int64_t>(chunk.pages.bytes());
}

Bytes CachedFile::read(uint64_t offset, size_t size, Scratch<uint8_t>& scratch) {
  if (const uint8_t* bytes = cached(offset, size)) return {bytes, size};
  Chunk& chunk = chunks_[offset / kChunkBytes];
  const uint64_t start = round_down(offset, kChunkBytes);
  const auto chunk_bytes = static_cast<int64_t>(std::min<uint64_t>(kChunkBytes, bytes_ - start));
  if (++chunk.reads == (start < index_bytes_ ? kMaxIndexGap : kMaxKeyGap)) {
    if (spare_memory_.fetch_sub(chunk_bytes) >= chunk_bytes) {
      chunk.pages = Pages(static_cast<size_t>(chunk_bytes), Pages::Size::huge);
      read_from_run(file_, {chunk.pages.data(), chunk.pages.bytes()}, start);
      chunk.data.store(chunk.pages.data(), std::memory_order_release);
    } else {
      spare_memory_ += chunk_bytes;
    }
  }
  const MutableBytes bytes(scratch.reserve(size), size);
  read_from_run(file_, bytes, offset);
  return bytes;
}

size_t RunLookup::keep_absent(InstructionSet set, std::span<Fingerprint> keys, uint32_t* indexes,
                              Date* dates) {
  Scratch<uint8_t> scratch;
  size_t absent = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i + kLookupsAhead < keys.size()) {
      if (const uint8_t* ahead =
              cache_.cached(layout_.get_bucket(keys[i + kLookupsAhead]) * sizeof(IndexEntry),
                            sizeof(IndexEntry))) {
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + sizeof(IndexEntry) - 1);
      }
    }
    const uint64_t bucket = layout_.get_bucket(keys[i]);
    IndexEntry entry;
    std::memcpy(&entry, cache_.read(bucket * sizeof entry, sizeof entry, scratch).data(),
                sizeof entry);
    layout_.check_entry(entry, bucket, file_);
    if (block_contains(set, entry.filter, keys[i]) &&
        find_date(entry, keys[i], scratch, dates[indexes[i]]))
      continue;
    keys[absent] = keys[i];
    indexes[absent++] = indexes[i];
  }
  return absent;
}

bool RunLookup::find_date(const IndexEntry& entry, Fingerprint key, Scratch<uint8_t>& scratch,
                          Date& date) {
  const Bytes keys =
      cache_.read(layout_.key_offset(entry.first()), entry.count() * layout_.key_bytes, scratch);
  RunLayout::check_keys(entry, keys, file_);
  for (size_t at = 0; at < keys.size(); at += layout_.key_bytes) {
    if (std::memcmp(keys.data() + at, &key, sizeof key) != 0) continue;
    date = layout_.get_date(keys.data() + at);
    return true;
  }
  return false;
}

}  // namespace keysieve
