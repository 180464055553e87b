// The field that identifies each record of an input, as text.
#pragma once

#include "host/io/spill_array.h"

namespace keysieve {

inline constexpr size_t kMaxIdBytes = 64 * kKiB - 1;

// Those of one batch. A missing id is empty.
struct BatchIds {
  ByteBuffer text;
  std::vector<uint64_t> ends;
};

class IdStore {
 public:
  IdStore(SpillSpace& space, size_t resident_bytes)
      : ends_(space, resident_bytes / 4), text_(space, resident_bytes / 4 * 3) {
    ends_.extend(sizeof(uint64_t));
  }

  // For each batch, in order. It changes the ends.
  void append(BatchIds& ids) {
    for (uint64_t& end : ids.ends) end += text_bytes_;
    ends_.write((count_ + 1) * sizeof(uint64_t), to_bytes(std::span(ids.ends)));
    text_.write(text_bytes_, ids.text.bytes());
    count_ += ids.ends.size();
    text_bytes_ += ids.text.size();
  }

  // Any thread may call these afterwards.
  size_t get_size(uint64_t record) const {
    const auto [begin, end] = get_bounds(record);
    return end - begin;
  }
  void read(uint64_t record, ByteBuffer& id) const {
    const auto [begin, end] = get_bounds(record);
    id.clear();
    text_.read(begin, {id.ensure_capacity(end - begin), end - begin});
    id.extend(end - begin);
  }

 private:
  std::array<uint64_t, 2> get_bounds(uint64_t record) const {
    std::array<uint64_t, 2> bounds{};
    ends_.read(record * sizeof(uint64_t), to_mutable_bytes(std::span<uint64_t>(bounds)));
    return bounds;
  }

  SpillArray ends_;  // after a zero
  SpillArray text_;
  uint64_t count_ = 0;
  uint64_t text_bytes_ = 0;
};

}  // namespace keysieve
