// Owners of device memory.
#pragma once

#include <memory>

#include "host/runtime/memory.h"
#include "host/runtime/text.h"
#include "kernels/device.h"
#include "keysieve/error.h"

namespace keysieve {

struct DeviceRelease {
  Device* device = nullptr;
  void operator()(void* memory) const { device->release(memory); }
};

template <class T>
using DeviceArray = std::unique_ptr<T, DeviceRelease>;

template <class T>
DeviceArray<T> try_allocate(Device& device, size_t count) {
  return DeviceArray<T>(static_cast<T*>(device.try_allocate(count * sizeof(T))), {&device});
}

[[noreturn]] inline void fail_to_allocate(size_t bytes) {
  throw Error("the GPU has no room for another " + byte_size(bytes) +
              "; free some of its memory, or use --device cpu");
}

template <class T>
DeviceArray<T> allocate(Device& device, size_t count) {
  DeviceArray<T> array = try_allocate<T>(device, count);
  if (!array) fail_to_allocate(count * sizeof(T));
  return array;
}

// For a structure's first state, outside any batch.
template <class T>
DeviceArray<T> allocate_zeroed(Device& device, size_t count) {
  DeviceArray<T> array = allocate<T>(device, count);
  const std::unique_ptr<Stream> stream = device.make_stream();
  stream->zero(array.get(), count * sizeof(T));
  stream->synchronize();
  return array;
}

// The items arrive when the stream has finished.
template <class T>
T* download(Stream& stream, Scratch<T>& to, const void* from, size_t count) {
  if (count > 0) stream.download(to.reserve(count), from, count * sizeof(T));
  return to.data();
}

// A reusable array for one stream's work. Growing it waits for nothing.
template <class T>
class DeviceScratch {
 public:
  explicit DeviceScratch(Stream& stream) : stream_(stream) {}
  DeviceScratch(const DeviceScratch&) = delete;
  DeviceScratch& operator=(const DeviceScratch&) = delete;
  ~DeviceScratch() { release(); }

  // Growing loses the contents.
  T* reserve(size_t count) {
    if (try_reserve(count) == nullptr) fail_to_allocate(count * sizeof(T));
    return data_;
  }

  // Null if the device has no room.
  T* try_reserve(size_t count) {
    if (count > capacity_ || data_ == nullptr) {
      release();
      capacity_ = count + count / 8 + 1;
      data_ = static_cast<T*>(stream_.try_allocate(capacity_ * sizeof(T)));
    }
    return data_;
  }

  T* data() const { return data_; }

 private:
  void release() {
    if (data_ != nullptr) stream_.release(std::exchange(data_, nullptr));
  }

  Stream& stream_;
  T* data_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace keysieve
