#include "host/io/spill_array.h"

namespace keysieve {

void SpillArray::write(uint64_t offset, Bytes bytes) {
  const size_t held = held_part(offset, bytes.size());
  if (held > 0) std::copy_n(bytes.data(), held, held_.data() + offset);
  if (held == bytes.size()) return;
  {
    const std::lock_guard lock(creating_);
    if (!file_) file_ = space_.create_file();
  }
  file_.write_at(bytes.subspan(held), offset + held - held_bytes_);
  space_.note_written(bytes.size() - held);
}

void SpillArray::read(uint64_t offset, MutableBytes into) const {
  const size_t held = held_part(offset, into.size());
  if (held > 0) std::copy_n(held_.data() + offset, held, into.data());
  if (held < into.size()) space_.read(file_, offset + held - held_bytes_, into.subspan(held));
}

void SpillArray::prefetch(uint64_t offset, size_t bytes) const {
  const size_t held = held_part(offset, bytes);
  for (size_t at = 0; at < held; at += 64) __builtin_prefetch(held_.data() + offset + at);
  if (held < bytes) file_.prefetch(offset + held - held_bytes_, bytes - held);
}

}  // namespace keysieve
