// A program's batch of keys, in host memory or a device's.
#pragma once

#include <sys/mman.h>

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "host/backend/gpu/device_array.h"
#include "host/runtime/memory.h"
#include "keysieve/keys.h"

namespace keysieve::testing {

class PlacedKeys {
 public:
  // A null device means host memory.
  template <class Integer>
  static PlacedKeys integers(const std::vector<Integer>& values, Device* device) {
    return {integer_keys(values), values.size() * sizeof(Integer), device};
  }

  template <class Offset>
  static PlacedKeys text(std::string_view text, const std::vector<Offset>& offsets,
                         Device* device) {
    return {text_keys(text, offsets), text.size(), device};
  }

  // Like a slice of an Arrow array, they begin past the text's start.
  template <class Offset>
  static PlacedKeys text(const std::vector<std::string>& keys, Device* device) {
    std::string all = "cut";
    std::vector<Offset> offsets{3};
    for (const std::string& key : keys)
      offsets.push_back(static_cast<Offset>(all.append(key).size()));
    return text(all, offsets, device);
  }

  // Returns the results that `use` writes.
  std::vector<uint8_t> call(size_t result_bytes,
                            const std::function<void(const Keys&, std::span<uint8_t>)>& use) const {
    std::vector<uint8_t> results(keys_.count * result_bytes);
    Keys keys = keys_;
    if (device_ == nullptr) {
      // Reading past the last key would fault.
      const size_t whole = Pages::whole(values_.size());
      const Pages pages(whole + Pages::whole(1), Pages::Size::small);
      mprotect(pages.data() + whole, 1, PROT_NONE);
      keys.values =
          std::memcpy(pages.data() + whole - values_.size(), values_.data(), values_.size());
      keys.offsets = offsets_.data();
      use(keys, results);
      return results;
    }
    // As in Arrow, buffers are whole words.
    std::string padded = values_;
    padded.resize(round_up(padded.size(), 8));
    const DeviceArray<char> values = allocate<char>(*device_, padded.size());
    const DeviceArray<char> offsets = allocate<char>(*device_, offsets_.size());
    const DeviceArray<uint8_t> out = allocate<uint8_t>(*device_, results.size());
    const std::unique_ptr<Stream> stream = device_->make_stream();
    stream->upload(values.get(), padded.data(), padded.size());
    stream->upload(offsets.get(), offsets_.data(), offsets_.size());
    keys.values = values.get();
    keys.offsets = offsets.get();
    // The simulated device takes one of its own streams, and delays the uploads until it is
    // awaited.
    const bool simulated = device_->name() == "simulated";
    if (!simulated) stream->synchronize();
    use(keys.on_device(simulated ? stream.get() : nullptr), {out.get(), results.size()});
    if (!results.empty()) stream->download(results.data(), out.get(), results.size());
    stream->synchronize();
    return results;
  }

 private:
  PlacedKeys(const Keys& keys, size_t bytes, Device* device)
      : keys_(keys),
        values_(static_cast<const char*>(keys.values), bytes),
        offsets_(keys.offsets == nullptr ? "" : static_cast<const char*>(keys.offsets),
                 (keys.count + 1) * keys.offset_bytes),
        device_(device) {}

  Keys keys_;
  std::string values_;
  std::string offsets_;
  Device* device_;
};

}  // namespace keysieve::testing
