// The files between stages. One has many rows of bytes, so that a task writes one file for all the
// next stage's tasks. Every chunk has a checksum.
#pragma once

#include "host/executors/cluster/archive.h"
#include "host/io/file.h"

namespace keysieve {

// A whole number of any kind of entry.
inline constexpr size_t kRowChunkBytes = size_t{4080} * 64;

class RowFileWriter {
 public:
  RowFileWriter(std::string path, size_t rows);
  RowFileWriter(const RowFileWriter&) = delete;
  RowFileWriter& operator=(const RowFileWriter&) = delete;
  ~RowFileWriter();

  // One row after another, in any order.
  void append(size_t row, Bytes bytes);
  template <class T>
  void put(size_t row, const T& value) {
    append(row, to_bytes(Archive::pack(value)));
  }
  uint64_t bytes() const { return size_ + chunk_.size(); }

  // Gives the file its name, unless another has taken that. Two tries of a task may differ in where
  // their batches end, so later stages must all see the same.
  void publish();

 private:
  friend class RowFile;
  struct Extent {
    uint64_t offset = 0;
    uint64_t bytes = 0;
    uint64_t check = 0;

    uint64_t check_for(size_t row) const;
  };

  void end_chunk();

  std::string path_;
  std::string row_group_builder_;
  File file_;
  std::vector<Extent> extents_;
  uint64_t size_;
  size_t row_ = SIZE_MAX;
  ByteBuffer chunk_;
};

class StoredRow {
 public:
  uint64_t bytes() const { return bytes_; }
  uint64_t chunks() const { return (bytes_ + kRowChunkBytes - 1) / kRowChunkBytes; }
  size_t chunk_bytes(uint64_t index) const {
    return std::min<uint64_t>(kRowChunkBytes, bytes_ - index * kRowChunkBytes);
  }
  // On any thread.
  MutableBytes chunk(uint64_t index, Scratch<uint8_t>& buffer) const;
  // Calls visit(offset, chunk) for each.
  void for_each_chunk(const std::function<void(uint64_t, MutableBytes)>& visit) const;

  std::string text() const;
  template <class T>
  T value() const {
    return Archive::unpack<T>(text());
  }

 private:
  friend class RowFile;
  StoredRow(std::shared_ptr<const File> file, uint64_t offset, uint64_t bytes)
      : file_(std::move(file)), offset_(offset), bytes_(bytes) {}

  std::shared_ptr<const File> file_;
  uint64_t offset_;
  uint64_t bytes_;
};

// Reads a row from its start.
class RowCursor {
 public:
  explicit RowCursor(StoredRow row) : row_(std::move(row)) {}

  void read(MutableBytes into);

 private:
  StoredRow row_;
  uint64_t next_chunk_ = 0;
  Scratch<uint8_t> buffer_;
  Bytes left_;
};

class RowFile {
 public:
  explicit RowFile(const std::string& path);

  StoredRow operator[](size_t row) const;

 private:
  std::shared_ptr<const File> file_;
};

}  // namespace keysieve
