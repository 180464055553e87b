// An array of fixed-size elements in a file, in blocks that each end with a checksum.
#pragma once

#include "host/io/file.h"

namespace keysieve {

struct CheckedArray {
  uint64_t offset;  // in the file
  uint64_t size;    // in elements
  size_t element_bytes;
  size_t block_elements;
  uint64_t file_id;

  uint64_t block_count() const { return (size + block_elements - 1) / block_elements; }
  size_t block_bytes() const { return block_elements * element_bytes + sizeof(uint32_t); }
  uint64_t end_offset() const {
    return offset + size * element_bytes + block_count() * sizeof(uint32_t);
  }
  // It also detects a block that is whole but at the wrong offset.
  uint32_t compute_checksum(uint64_t block, Bytes elements) const;
};

class CheckedArrayReader {
 public:
  // Each read takes up to `window_bytes`, and at least a block.
  CheckedArrayReader(const File& file, const CheckedArray& array, size_t window_bytes)
      : file_(&file),
        array_(array),
        window_blocks_(std::max<size_t>(window_bytes / array.block_bytes(), 1)) {}

  // The element is valid until the next call, and eight bytes from its start are readable.
  const uint8_t* get(uint64_t index) {
    if (index - block_first_ >= block_size_) load_block(index / array_.block_elements);
    return block_ + (index - block_first_) * array_.element_bytes;
  }

 private:
  void load_block(uint64_t block);

  const File* file_;
  CheckedArray array_;
  size_t window_blocks_;
  std::vector<uint8_t> window_;
  uint64_t window_first_block_ = 0;
  uint64_t window_block_count_ = 0;
  const uint8_t* block_ = nullptr;
  uint64_t block_first_ = 0;
  uint64_t block_size_ = 0;
};

class CheckedArrayWriter {
 public:
  CheckedArrayWriter(const File& file, const CheckedArray& array) : file_(file), array_(array) {}

  // For each element in order. The last one flushes the array.
  void append(const void* element);

 private:
  const File& file_;
  CheckedArray array_;
  ByteBuffer buffer_;
  uint64_t written_bytes_ = 0;
  uint64_t count_ = 0;
  size_t block_size_ = 0;
};

}  // namespace keysieve
