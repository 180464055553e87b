#include "host/seen/staged_keys.h"

#include <algorithm>
#include <bit>

namespace keysieve {
namespace {

// Not a power of two, or the parts' ends would compete for the same few places in the cache.
constexpr size_t kBlockKeys = 252;
constexpr size_t kKeysPerLine = 4;
constexpr size_t kKeysAhead = 2 * kKeysPerLine;

// Parts of a few thousand keys, but no more of them than the cache has lines for their ends.
int choose_part_bits(size_t keys) {
  return std::clamp(static_cast<int>(std::bit_width(keys)) - 12, 1, 9);
}

}  // namespace

StagedKeys::StagedKeys(size_t bytes, size_t sorted_bytes)
    : capacity_(std::max<size_t>(bytes / sizeof(Fingerprint), 1)),
      part_bits_(choose_part_bits(sorted_bytes / sizeof(Fingerprint))),
      parts_(size_t{1} << part_bits_),
      blocks_(parts_.size()),
      pages_((capacity_ + parts_.size() * kBlockKeys + kKeysAhead) * sizeof(Fingerprint),
             Pages::Size::huge) {}

std::span<const Fingerprint> StagedKeys::add(std::span<const Fingerprint> keys) {
  const size_t count = std::min(keys.size(), capacity_ - size_);
  for (const Fingerprint key : keys.first(count)) {
    const size_t index = get_part(key.first);
    Part& part = parts_[index];
    if (part.next == part.end) add_block(index);
    __builtin_prefetch(part.next + kKeysAhead, 1);
    *part.next++ = key;
  }
  size_ += count;
  return keys.subspan(count);
}

void StagedKeys::add_block(size_t part) {
  Fingerprint* block = pages_.data<Fingerprint>() + kBlockKeys * blocks_used_;
  blocks_[part].push_back(block);
  parts_[part] = {block, block + kBlockKeys};
  ++blocks_used_;
}

void StagedKeys::clear() {
  std::fill(parts_.begin(), parts_.end(), Part{});
  for (auto& blocks : blocks_) blocks.clear();
  blocks_used_ = 0;
  size_ = 0;
}

void StagedKeys::for_each_near(
    uint64_t min_value, uint64_t max_value,
    const std::function<void(std::span<const Fingerprint>)>& visit) const {
  for (size_t part = get_part(min_value); part <= get_part(max_value); ++part) {
    const std::vector<const Fingerprint*>& blocks = blocks_[part];
    for (size_t i = 1; i < blocks.size(); ++i) {
      // Blocks lie apart, so the processor cannot guess the next.
      for (size_t at = 0; at < kBlockKeys; at += kKeysPerLine) __builtin_prefetch(blocks[i] + at);
      visit({blocks[i - 1], kBlockKeys});
    }
    if (!blocks.empty()) visit({blocks.back(), parts_[part].next});
  }
}

}  // namespace keysieve
