#include "host/seen/checked_array.h"

#include "host/runtime/stop_scope.h"
#include "host/seen/run_format.h"

namespace keysieve {

uint32_t CheckedArray::compute_checksum(uint64_t block, Bytes elements) const {
  return checksum(elements) ^
         static_cast<uint32_t>(mix(file_id ^ (offset + block * block_bytes())));
}

void CheckedArrayReader::load_block(uint64_t block) {
  if (block >= array_.block_count()) fail_as_damaged(file_->name(), "has impossible values");
  block_size_ = 0;
  if (block - window_first_block_ >= window_block_count_) {
    StopScope::throw_if_stopped();
    const uint64_t offset = array_.offset + block * array_.block_bytes();
    const size_t bytes =
        std::min<uint64_t>(window_blocks_ * array_.block_bytes(), array_.end_offset() - offset);
    window_.resize(bytes + sizeof(uint64_t));
    window_block_count_ = 0;
    read_from_run(*file_, std::span(window_).first(bytes), offset);
    window_first_block_ = block;
    window_block_count_ = window_blocks_;
  }
  block_ = window_.data() + (block - window_first_block_) * array_.block_bytes();
  block_first_ = block * array_.block_elements;
  const size_t size = std::min<uint64_t>(array_.block_elements, array_.size - block_first_);
  uint32_t stored = 0;
  std::memcpy(&stored, block_ + size * array_.element_bytes, sizeof stored);
  if (stored != array_.compute_checksum(block, {block_, size * array_.element_bytes}))
    fail_as_damaged(file_->name(), "fails a checksum");
  block_size_ = size;
}

void CheckedArrayWriter::append(const void* element) {
  constexpr size_t kFlushBytes = 256 * kKiB;
  buffer_.append(Bytes(static_cast<const uint8_t*>(element), array_.element_bytes));
  const bool is_last = ++count_ == array_.size;
  if (++block_size_ < array_.block_elements && !is_last) return;
  const uint32_t sum = array_.compute_checksum(
      (count_ - 1) / array_.block_elements,
      buffer_.bytes().last(std::exchange(block_size_, 0) * array_.element_bytes));
  buffer_.append(to_bytes(std::span(&sum, 1)));
  if (buffer_.size() < kFlushBytes && !is_last) return;
  StopScope::throw_if_stopped();
  file_.write_at(buffer_.bytes(), array_.offset + written_bytes_);
  written_bytes_ += buffer_.size();
  buffer_.clear();
}

}  // namespace keysieve
