#include "host/io/spill_streams.h"

namespace keysieve {
namespace {

// They only wait for the disk, which needs several requests at once.
constexpr unsigned kWriters = 4;
// Below this, a write that waits for the disk is slower than a copy into the page cache.
constexpr size_t kMinDirectBytes = 128 * kKiB;
// Or batches that follow each other would meet on a fresh page, and each clear one.
constexpr size_t kPopulatedAhead = 8 * kHugePageBytes;

}  // namespace

SpillStreams::SpillStreams(SpillSpace& space, Shape shape)
    : space_(space),
      shape_(shape),
      streams_(shape.streams),
      ends_(shape.streams),
      held_(shape.held_bytes + 1, Pages::Size::huge),
      creating_(shape.streams) {}

SpillStreams::~SpillStreams() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
    queue_.clear();
  }
  changed_.notify_all();
}

bool SpillStreams::uses_direct_io() const { return shape_.chunk_bytes >= kMinDirectBytes; }

void SpillStreams::append(const SequenceToken& sequence_token, std::span<const size_t> sizes,
                          const Fill& fill) {
  std::vector<uint8_t*> places(sizes.size());
  std::vector<Copy> copies;
  std::vector<Write> writes;
  copies.reserve(16);
  std::optional<uint64_t> number;
  size_t held_before = 0;
  size_t held_after = 0;
  sequence_token.run_in_order(claiming_, [&] {
    held_before = held_used_;
    for (size_t i = 0; i < sizes.size(); ++i) {
      End& end = ends_[i];
      if (sizes[i] < end.available) {
        places[i] = end.next;
        end = {end.next + sizes[i], end.available - sizes[i]};
      } else {
        claim_across_chunks(sequence_token, i, sizes[i], copies, writes);
      }
    }
    held_after = held_used_;
    if (transit_chunks_ > 0) number = appends_++;
  });
  size_t apart = 0;
  for (const Copy& copy : copies) apart += copy.to.size();
  // Nearly all of a row group's entries lie across chunks.
  Scratch<uint8_t> scratch(apart < kHugePageBytes ? std::pmr::new_delete_resource()
                                                  : huge_memory());
  uint8_t* from = scratch.reserve(apart) + apart;
  for (auto copy = copies.rbegin(); copy != copies.rend(); ++copy)
    places[copy->stream] = from -= copy->to.size();
  fill(places);
  for (const Copy& copy : copies)
    std::memcpy(copy.to.data(), std::exchange(from, from + copy.to.size()), copy.to.size());
  if (number) hand_over(*number, std::move(writes));
  const size_t first_fresh = round_up(held_before, kHugePageBytes);
  if (first_fresh < held_after)
    held_.populate(first_fresh + kPopulatedAhead,
                   round_up(held_after, kHugePageBytes) - first_fresh);
}

void SpillStreams::claim_across_chunks(const SequenceToken& sequence_token, size_t index,
                                       size_t bytes, std::vector<Copy>& copies,
                                       std::vector<Write>& writes) {
  Stream& stream = streams_[index];
  End& end = ends_[index];
  const size_t chunk = shape_.chunk_bytes;
  while (bytes > 0) {
    if (end.available == 0) {
      if (held_used_ + chunk <= shape_.held_bytes) {
        stream.open = held_.data() + std::exchange(held_used_, held_used_ + chunk);
        stream.held.push_back(stream.open);
      } else {
        stream.open = take_transit_chunk(sequence_token, writes.size());
      }
      ++stream.chunks;
      end = {stream.open, chunk};
    }
    const size_t count = std::min(bytes, end.available);
    copies.push_back({index, {end.next, count}});
    bytes -= count;
    end = {end.next + count, end.available - count};
    if (end.available > 0 || stream.chunks == stream.held.size()) continue;
    writes.push_back({index, (stream.chunks - stream.held.size() - 1) * chunk, stream.open});
    ++writes_claimed_;
  }
}

// Two for each stream let one be written while the other fills. A batch that needs more for itself
// gets them, as it would otherwise wait for ever.
uint8_t* SpillStreams::take_transit_chunk(const SequenceToken& sequence_token, size_t own_writes) {
  const size_t chunk = shape_.chunk_bytes;
  const size_t usual = 2 * streams_.size();
  for (std::unique_lock lock(mutex_);;) {
    if (failure_) std::rethrow_exception(failure_);
    if (!free_.empty()) {
      uint8_t* free = free_.back();
      free_.pop_back();
      return free;
    }
    const uint64_t done = writes_done_;
    if (transit_chunks_ < usual || done + own_writes == writes_claimed_) break;
    waiter_ = sequence_token;
    lock.unlock();
    sequence_token.wait_until([&] { return writes_done_ != done; });
    lock.lock();
    waiter_.reset();
  }
  if (transit_chunks_ >= usual) {
    ++transit_chunks_;
    return transit_.emplace_back(chunk, Pages::Size::small).data();
  }
  if (transit_.empty()) transit_.emplace_back(usual * chunk, Pages::Size::huge);
  return transit_.front().data() + chunk * transit_chunks_++;
}

void SpillStreams::hand_over(uint64_t number, std::vector<Write> writes) {
  std::unique_lock lock(mutex_);
  filled_.emplace(number, std::move(writes));
  for (; !filled_.empty() && filled_.begin()->first == appends_filled_; ++appends_filled_) {
    const std::vector<Write>& next = filled_.begin()->second;
    queue_.insert(queue_.end(), next.begin(), next.end());
    filled_.erase(filled_.begin());
  }
  if (queue_.empty()) return;
  // A copy into the page cache does not wait, and is not worth waking another thread for.
  if (!writers_)
    writers_.emplace(uses_direct_io() ? kWriters : 0, [this](unsigned) { write_chunks(true); });
  const bool is_alone = writers_->count() == 0;
  lock.unlock();
  is_alone ? write_chunks(false) : changed_.notify_all();
}

void SpillStreams::write_chunks(bool waits) {
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [&] { return !queue_.empty() || ending_ || !waits; });
    if (queue_.empty()) return;
    const Write next = queue_.front();
    queue_.pop_front();
    try {
      if (!failure_) {
        lock.unlock();
        write(next);
        lock.lock();
        free_.push_back(next.chunk);
      }
    } catch (...) {
      if (!lock) lock.lock();
      failure_ = std::current_exception();
    }
    ++writes_done_;
    if (waiter_) waiter_->wake();
  }
}

void SpillStreams::write(const Write& chunk) {
  File& file = streams_[chunk.stream].file;
  {
    const std::lock_guard lock(creating_[chunk.stream]);
    if (!file) {
      file = space_.create_file();
      if (uses_direct_io()) file.bypass_cache();
    }
  }
  file.write_at({chunk.chunk, shape_.chunk_bytes}, chunk.offset);
  space_.note_written(shape_.chunk_bytes);
}

void SpillStreams::finish() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  changed_.notify_all();
  writers_.reset();
  if (failure_) std::rethrow_exception(failure_);
}

Bytes SpillStreams::read(size_t index, uint64_t offset, MutableBytes buffer) const {
  const Stream& stream = streams_[index];
  const size_t chunk = shape_.chunk_bytes;
  const uint64_t held = stream.held.size() * chunk;
  const uint64_t left = size(index) - offset;
  if (offset < held) return {stream.held[offset / chunk], std::min<uint64_t>(chunk, left)};
  if (left < chunk) return {stream.open, left};
  buffer = buffer.first(round_down(std::min<uint64_t>(buffer.size(), left), chunk));
  space_.read(stream.file, offset - held, buffer);
  return buffer;
}

}  // namespace keysieve
