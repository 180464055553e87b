#include "host/io/byte_stream.h"

#include <fmt/format.h>

namespace keysieve {

size_t ByteStream::read_all(MutableBytes into) {
  size_t filled = 0;
  for (size_t count = 1; count > 0 && filled < into.size(); filled += count)
    count = read_some(into.subspan(filled));
  return filled;
}

FileStream::FileStream(std::shared_ptr<const File> file, std::optional<uint64_t> position,
                       std::function<void()> check_abandoned)
    : file_(std::move(file)), start_(position), check_abandoned_(std::move(check_abandoned)) {
  if (!start_) file_->widen_pipe();
}

size_t FileStream::read_some(MutableBytes into) {
  if (ended_) return 0;
  while (!start_ && !file_->wait_readable(std::chrono::milliseconds(50))) check_abandoned_();
  const size_t count = start_ ? file_->read_at(into, *start_ + consumed_) : file_->read_some(into);
  consumed_ += count;
  ended_ = count == 0;
  return count;
}

// A busy writer gets a moment to refill the pipe, or batches would be as small as its writes.
bool FileStream::ready() {
  return start_ || ended_ || file_->wait_readable(std::chrono::milliseconds(1));
}

bool BufferedStream::buffer_more(size_t max_size) {
  if (taken_ >= buffer_.size() / 2) buffer_.drop_front(std::exchange(taken_, 0));
  const size_t count = source_->read_some({buffer_.ensure_capacity(max_size), max_size});
  buffer_.extend(count);
  return count > 0;
}

void BufferedStream::skip_to(uint64_t offset) {
  while (position_ < offset && (!buffered().empty() || buffer_more(128 * kKiB)))
    consume(std::min<uint64_t>(buffered().size(), offset - position_));
}

size_t BufferedStream::read_some(MutableBytes into) {
  size_t count = std::min(into.size(), buffered().size());
  if (count > 0) {
    std::copy_n(buffered().data(), count, into.data());
    taken_ += count;
  } else {
    buffer_.release();
    taken_ = 0;
    count = source_->read_some(into);
  }
  position_ += count;
  return count;
}

std::shared_ptr<ByteBuffer> BlockPool::take() {
  std::unique_ptr<ByteBuffer> block;
  if (const std::lock_guard lock(mutex_); free_.empty()) {
    free_.reserve(++made_);  // so that a block's return cannot fail
    block = std::make_unique<ByteBuffer>();
  } else {
    block = std::move(free_.back());
    free_.pop_back();
  }
  block->clear();
  return {block.release(), [this](ByteBuffer* used) {
            const std::lock_guard lock(mutex_);
            free_.emplace_back(used);
          }};
}

void BlockPool::clear() {
  const std::lock_guard lock(mutex_);
  free_.clear();
}

void DeferredCopies::make() {
  for (const Copy& copy : copies_) std::ranges::copy(copy.from, copy.to);
  copies_.clear();
}

// Each file is a serial section of its own, as an idle thread could have decoded it ahead.
template <class Call>
auto QueuedStream::decoding(Call call) {
  const ShareableScope shareable_scope;
  const SerialScope serial_scope(this);
  return call();
}

bool QueuedStream::queue_more(size_t bytes, BlockPool& pool) {
  std::shared_ptr<ByteBuffer> block = pool.take();
  block->extend(
      decoding([&] { return source_->read_all({block->ensure_capacity(bytes), bytes}); }));
  if (block->size() == 0) return false;
  return queue_.emplace_back(std::move(block))->size() == bytes;
}

DeferredCopies QueuedStream::defer_copies(const std::function<void()>& read) {
  late_.emplace();
  read();
  return *std::exchange(late_, std::nullopt);
}

size_t QueuedStream::read_some(MutableBytes into) {
  if (queue_.empty()) return decoding([&] { return source_->read_some(into); });
  const Bytes queued = queue_.front()->bytes().subspan(taken_);
  const size_t count = std::min(into.size(), queued.size());
  if (late_) {
    late_->copies_.push_back({queue_.front(), queued.first(count), into.data()});
  } else {
    std::copy_n(queued.data(), count, into.data());
  }
  taken_ += count;
  if (count == queued.size()) {
    queue_.pop_front();
    taken_ = 0;
  }
  return count;
}

bool QueuedStream::ready() {
  return !queue_.empty() || decoding([&] { return source_->ready(); });
}

size_t DecodingStream::read_some(MutableBytes into) {
  while (unread_.empty() && !ended_) {
    if (into.size() < sizeof held_) {
      unread_ = {held_, decode_buffered(held_)};
    } else if (const size_t count = decode_buffered(into); count > 0) {
      return count;
    }
    if (unread_.empty()) read_source();
  }
  const size_t count = std::min(into.size(), unread_.size());
  std::copy_n(unread_.data(), count, into.data());
  unread_ = unread_.subspan(count);
  // Otherwise a reader that asks ready() each time would get only a few bytes a call.
  return count + (!ended_ && into.size() - count >= sizeof held_
                      ? decode_buffered(into.subspan(count))
                      : 0);
}

bool DecodingStream::ready() {
  while (unread_.empty() && !ended_) {
    unread_ = {held_, decode_buffered(held_)};
    if (!unread_.empty()) break;
    if (!source_->more_is_ready()) return false;
    read_source();
  }
  return true;
}

size_t DecodingStream::decode_buffered(MutableBytes into) {
  MutableBytes out = into;
  for (bool moved = true; moved && !out.empty();) {
    Bytes in = source_->buffered();
    const size_t before = in.size() + out.size();
    decode(in, out);
    source_->consume(source_->buffered().size() - in.size());
    moved = in.size() + out.size() < before;
  }
  return into.size() - out.size();
}

void DecodingStream::read_source() {
  ended_ = !source_->buffer_more(128 * kKiB);
  if (!ended_) return;
  MutableBytes available(held_);
  finish(source_->buffered(), available);
  unread_ = {held_, available.data()};
}

void DecodingStream::fail(std::string_view problem, Error::Cause cause) const {
  throw Error(fmt::format("{}: {}", name_, problem), cause);
}

}  // namespace keysieve
