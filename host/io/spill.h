// Temporary data. The files are private and have no name, so even SIGKILL leaves none behind.
#pragma once

#include <atomic>

#include "host/io/file.h"

namespace keysieve {

class SpillSpace {
 public:
  // An empty directory means the default one.
  SpillSpace(std::string directory, size_t buffer_bytes);

  File create_file() const;
  void read(const File& file, uint64_t offset, MutableBytes into) const;
  // On a disk, and not in RAM.
  bool has_space(uint64_t bytes) const;
  std::string directory() const;
  size_t buffer_bytes() const { return buffer_bytes_; }

  void note_written(size_t bytes) { written_ += bytes; }
  uint64_t written() const { return written_; }

 private:
  std::string directory_;
  size_t buffer_bytes_;
  std::atomic<uint64_t> written_{0};
};

// Appended to by one thread at a time, and then read by any. A small one never reaches the disk.
class SpillFile {
 public:
  explicit SpillFile(SpillSpace& space) : space_(space) {}

  void append(Bytes bytes);
  template <class T>
  void append_value(const T& value) {
    append(to_bytes(std::span(&value, 1)));
  }

  void read(uint64_t offset, MutableBytes into) const;
  uint64_t size() const { return on_disk_ + buffer_.size(); }
  SpillSpace& space() const { return space_; }

 private:
  void write(Bytes bytes);

  SpillSpace& space_;
  File file_;
  uint64_t on_disk_ = 0;
  ByteBuffer buffer_;
};

// Reads a spill file in order, from an offset.
class SpillReader {
 public:
  explicit SpillReader(const SpillFile& file, uint64_t offset = 0)
      : file_(&file), offset_(offset) {}

  bool at_end() const { return next_ == end_ && offset_ == file_->size(); }
  void read(MutableBytes into);
  template <class T>
  T next_value() {
    T value{};
    read(to_mutable_bytes(std::span(&value, 1)));
    return value;
  }

 private:
  void refill();

  const SpillFile* file_;
  uint64_t offset_;
  Scratch<uint8_t> buffer_;
  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
};

}  // namespace keysieve
