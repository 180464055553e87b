// Views of bytes, and a buffer that grows.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "host/runtime/memory.h"
#include "kernels/keys.h"

namespace keysieve {

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

template <class T>
Bytes to_bytes(std::span<T> items) {
  return {reinterpret_cast<const uint8_t*>(items.data()), items.size_bytes()};
}
template <class T>
MutableBytes to_mutable_bytes(std::span<T> items) {
  return {reinterpret_cast<uint8_t*>(items.data()), items.size_bytes()};
}
inline Bytes to_bytes(std::string_view text) { return to_bytes(std::span(text)); }
inline std::string_view to_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Copies padded text to a padded place. A fixed size needs no branch on the length.
inline uint8_t* copy_padded(Bytes from, uint8_t* to) {
  if (from.size() <= kPadding) {
    std::memcpy(to, from.data(), kPadding);
  } else {
    std::memcpy(to, from.data(), from.size());
  }
  return to + from.size();
}

// Its contents have kPadding bytes before and after them.
class ByteBuffer {
 public:
  explicit ByteBuffer(std::pmr::memory_resource* memory = buffer_memory()) : storage_(memory) {}

  // Room for `count` more bytes; then extend() or set_end() says how many were written.
  uint8_t* ensure_capacity(size_t count) {
    if (size_ + count + 2 * kPadding > storage_.capacity()) grow(size_ + count);
    return data() + size_;
  }
  void extend(size_t count) { size_ += count; }
  void set_end(const uint8_t* end) { size_ = static_cast<size_t>(end - data()); }
  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }

  void append(Bytes bytes) {
    std::copy(bytes.begin(), bytes.end(), ensure_capacity(bytes.size()));
    extend(bytes.size());
  }
  void append(std::string_view text) { append(to_bytes(text)); }
  void push_back(uint8_t byte) {
    *ensure_capacity(1) = byte;
    extend(1);
  }

  void drop_front(size_t count) {
    if (count > 0) std::memmove(data(), data() + count, size_ -= count);
  }
  void release() {
    storage_.release();
    size_ = 0;
  }
  void swap(ByteBuffer& other) noexcept {
    storage_.swap(other.storage_);
    std::swap(size_, other.size_);
  }

  uint8_t* data() const {
    return storage_.data() == nullptr ? nullptr : storage_.data() + kPadding;
  }
  size_t size() const { return size_; }
  Bytes bytes() const { return {data(), size_}; }

 private:
  void grow(size_t needed) {
    Scratch<uint8_t> larger(storage_.memory());
    uint8_t* start = larger.reserve(std::max(needed, size_ + size_ / 2) + 2 * kPadding);
    std::copy_n(data(), size_, start + kPadding);
    storage_.swap(larger);
  }

  Scratch<uint8_t> storage_;
  size_t size_ = 0;
};

}  // namespace keysieve
