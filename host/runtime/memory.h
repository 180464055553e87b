// Host memory for buffers and structures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <utility>

namespace keysieve {

inline constexpr size_t kKiB = size_t{1} << 10;
inline constexpr size_t kMiB = size_t{1} << 20;
inline constexpr size_t kGiB = size_t{1} << 30;
inline constexpr size_t kPageBytes = 4 * kKiB;
inline constexpr size_t kHugePageBytes = 2 * kMiB;

constexpr size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }
constexpr size_t round_down(size_t value, size_t step) { return value / step * step; }

// Zeroed memory that is resident only where it has been touched.
class Pages {
 public:
  enum class Size { small, huge };

  Pages() = default;
  Pages(size_t bytes, Size size);
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Pages();

  template <class T = uint8_t>
  T* data() const {
    return static_cast<T*>(data_);
  }
  size_t bytes() const { return bytes_; }

  // Rounds up to the system's page size.
  static size_t whole(size_t bytes);
  // Makes a range resident without changing it, so that others may be using it.
  void populate(size_t offset, size_t bytes) const;
  // The same for all, on several threads.
  void populate_all(unsigned threads) const;
  // Hands over the first whole(bytes).
  Pages take_front(size_t bytes);

 private:
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

// Writes a zero to each page of fresh memory. Reading it first would cost a second page fault.
void touch_pages(void* begin, void* end);

// Gives large blocks straight back to the system, where malloc would keep them resident.
std::pmr::memory_resource* buffer_memory();

// For large scratch arrays, which huge pages make faster to touch and to scatter into.
std::pmr::memory_resource* huge_memory();

// A reusable array of uninitialised items.
template <class T>
class Scratch {
 public:
  explicit Scratch(std::pmr::memory_resource* memory = buffer_memory()) : memory_(memory) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { release(); }

  // Growing loses the contents.
  T* reserve(size_t count) {
    if (count > capacity_ || data_ == nullptr) {
      release();
      const size_t capacity = count + count / 8 + 1;
      data_ = static_cast<T*>(memory_->allocate(capacity * sizeof(T), kAlignment));
      capacity_ = capacity;
    }
    return data_;
  }

  void release() {
    if (data_ != nullptr) memory_->deallocate(data_, capacity_ * sizeof(T), kAlignment);
    data_ = nullptr;
    capacity_ = 0;
  }

  void swap(Scratch& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
  }

  T* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  std::pmr::memory_resource* memory() const { return memory_; }

 private:
  static constexpr size_t kAlignment = 64;

  std::pmr::memory_resource* memory_;
  T* data_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace keysieve
