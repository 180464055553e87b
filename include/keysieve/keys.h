// A batch of keys in memory, which keysieve reads where it lies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "keysieve/arrow.h"
#include "keysieve/options.h"

namespace keysieve {

// A view: it owns nothing, and what it names must stay unchanged during a call that takes it.
struct Keys {
  KeyType type = KeyType::text;
  size_t count = 0;
  const void* values = nullptr;  // the integers, or the text
  size_t text_bytes = 0;
  const void* offsets = nullptr;
  size_t offset_bytes = 0;
  bool in_device_memory = false;
  void* stream = nullptr;
  void* event = nullptr;  // a cudaEvent_t that a call waits for too

  // The same keys, with all their pointers in the GPU's memory. A call then starts after the work
  // that is on `cuda_stream`, a cudaStream_t. Its results go to device memory, and are complete
  // when it returns.
  Keys on_device(void* cuda_stream = nullptr) const {
    Keys keys = *this;
    keys.in_device_memory = true;
    keys.stream = cuda_stream;
    return keys;
  }
};

inline Keys integer_keys(std::span<const uint32_t> all) {
  return {KeyType::u32, all.size(), all.data()};
}
inline Keys integer_keys(std::span<const int32_t> all) {
  return {KeyType::i32, all.size(), all.data()};
}
inline Keys integer_keys(std::span<const uint64_t> all) {
  return {KeyType::u64, all.size(), all.data()};
}
inline Keys integer_keys(std::span<const int64_t> all) {
  return {KeyType::i64, all.size(), all.data()};
}

// Arrow's layout: key i is the text from offsets[i] up to offsets[i + 1]. It may hold any bytes, up
// to 1 GiB of them. The first offset need not be 0, and the text needs no padding.
Keys text_keys(std::string_view text, std::span<const int32_t> offsets);
Keys text_keys(std::string_view text, std::span<const int64_t> offsets);

// Keys of any Arrow type, or rows that have them, in host memory. A call reads the stream once,
// from any thread, and leaves its release to the caller.
struct Rows {
  ArrowArrayStream* stream = nullptr;
  // For a stream of structs, as in Input. With no key, whole rows are compared.
  std::vector<std::string> key;
  std::vector<std::string> except;
  std::vector<std::string> nulls;
  uint64_t likely_count = 0;  // 0: unknown
  std::stop_token stop;
};

using AnyKeys = std::variant<Keys, Rows>;

}  // namespace keysieve
