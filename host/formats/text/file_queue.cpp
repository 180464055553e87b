#include "host/formats/text/file_queue.h"

namespace keysieve {

void FileQueue::lock() {
  Lock lock(mutex_);
  while (held_) {
    if (!decode_ahead(lock)) has_work_.wait(lock);
  }
  held_ = true;
  begin_serial_section(this);
}

void FileQueue::unlock() {
  const std::unique_ptr<DecodedFile> closing = std::move(finished_);
  {
    const Lock lock(mutex_);
    end_serial_section(this);
    held_ = false;
  }
  has_work_.notify_one();
}

DecodedFile& FileQueue::open(size_t index, const SequenceToken& sequence_token) {
  sequence_token_ = sequence_token;
  if (open_.file && index == current_) return *open_.file;
  finished_ = std::move(open_.file);
  {
    Lock lock(mutex_);
    bytes_ahead_ -= open_.bytes_ahead;
    current_ = index;
    close_before(index, lock);
    decoded_.wait(lock, [&] { return !later_[index].busy; });
    open_ = std::move(later_.extract(index).mapped());
  }
  if (limits_.files_ahead > 0) has_work_.notify_one();
  if (!open_.file) open_.file = open_file(index);
  return *open_.file;
}

void FileQueue::drop_later_files() {
  Lock lock(mutex_);
  close_before(SIZE_MAX, lock);
  pool_.clear();
}

void FileQueue::close_before(size_t end, Lock& lock) {
  for (auto next = later_.begin(); next != later_.end() && next->first < end;) {
    decoded_.wait(lock, [&] { return !next->second.busy; });
    bytes_ahead_ -= next->second.bytes_ahead;
    next = later_.erase(next);
  }
}

std::unique_ptr<DecodedFile> FileQueue::open_file(size_t index) {
  const auto largest_window = [this, index] {
    return index == current_ ? limits_.largest_window
                             : std::min(limits_.largest_window, kLargestWindowAhead);
  };
  const auto check_abandoned = [this] {
    if (sequence_token_.is_cancelled()) throw Error("abandoned");
  };
  const Source& source = sources_.files[index];
  return std::make_unique<DecodedFile>(
      source.path, source.start, DecodeOptions{sources_.input, largest_window, check_abandoned});
}

// Decompresses one block of a later file. Returns false if there is none to do, or no room.
bool FileQueue::decode_ahead(Lock& lock) {
  if (bytes_ahead_ + limits_.block_bytes > limits_.bytes_ahead) return false;
  const size_t end = std::min(sources_.files.size(), current_ + 1 + limits_.files_ahead);
  for (size_t index = current_ + 1; index < end; ++index) {
    if (!sources_.files[index].compressed) continue;
    OpenFile& later = later_[index];
    if (later.busy || later.enough_ahead) continue;
    later.busy = true;
    later.bytes_ahead += limits_.block_bytes;
    bytes_ahead_ += limits_.block_bytes;
    lock.unlock();
    has_work_.notify_one();  // there may be a file for another too
    try {
      if (!later.file) later.file = open_file(index);
      later.enough_ahead = !later.file->queue_more(limits_.block_bytes, pool_);
    } catch (const std::exception&) {
      // It is opened afresh when its ordered section comes, and the error is then reported in
      // order.
      later.file.reset();
      later.enough_ahead = true;
    }
    lock.lock();
    later.busy = false;
    decoded_.notify_one();
    return true;
  }
  return false;
}

}  // namespace keysieve
