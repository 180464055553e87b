// Many temporary streams that batches append to in input order. A batch only claims its places in
// its ordered section. It fills them afterwards, and other threads write the chunks that are then
// full.
#pragma once

#include <deque>
#include <map>

#include "host/io/spill.h"
#include "host/runtime/pipeline.h"
#include "host/runtime/thread_pool.h"

namespace keysieve {

class SpillStreams {
 public:
  struct Shape {
    size_t streams;
    size_t chunk_bytes;
    size_t held_bytes;  // the first chunks stay in memory
  };

  SpillStreams(SpillSpace& space, Shape shape);
  ~SpillStreams();

  // Every batch of a pass, with a number of bytes for each stream. fill() gets the place for each,
  // and may use the list up.
  using Fill = std::function<void(std::span<uint8_t*>)>;
  void append(const SequenceToken& sequence_token, std::span<const size_t> sizes, const Fill& fill);
  // Between passes.
  uint64_t size(size_t stream) const {
    return streams_[stream].chunks * shape_.chunk_bytes - ends_[stream].available;
  }
  // After the last append. Waits for the writes.
  void finish();

  // The rest is for after that, on any thread.
  size_t resident_bytes() const { return held_used_ + transit_chunks_ * shape_.chunk_bytes; }
  bool is_on_disk(size_t stream) const { return static_cast<bool>(streams_[stream].file); }
  size_t chunk_bytes() const { return shape_.chunk_bytes; }
  // The stream from an offset that is a whole number of chunks: one chunk, or from the disk as many
  // as fit the buffer, which begins on a page.
  Bytes read(size_t index, uint64_t offset, MutableBytes buffer) const;
  // Frees the stream's disk space.
  void release(size_t stream) { streams_[stream].file = {}; }

 private:
  struct Stream {
    uint64_t chunks = 0;
    uint8_t* open = nullptr;  // the last
    std::vector<const uint8_t*> held;
    File file;  // the chunks between those
  };
  // All that most claims touch.
  struct End {
    uint8_t* next = nullptr;
    size_t available = 0;
  };
  struct Write {
    size_t stream;
    uint64_t offset;
    uint8_t* chunk;
  };
  // Bytes that span chunks are filled in elsewhere, and copied.
  struct Copy {
    size_t stream;
    MutableBytes to;
  };

  bool uses_direct_io() const;
  void claim_across_chunks(const SequenceToken& sequence_token, size_t index, size_t bytes,
                           std::vector<Copy>& copies, std::vector<Write>& writes);
  uint8_t* take_transit_chunk(const SequenceToken& sequence_token, size_t own_writes);
  void hand_over(uint64_t number, std::vector<Write> writes);
  void write_chunks(bool waits);
  void write(const Write& chunk);

  SpillSpace& space_;
  Shape shape_;
  std::vector<Stream> streams_;

  // These belong to the ordered section.
  OrderedSection claiming_;
  std::vector<End> ends_;
  Pages held_;
  size_t held_used_ = 0;
  std::vector<Pages> transit_;
  size_t transit_chunks_ = 0;
  uint64_t appends_ = 0;  // since the first chunk that is not held
  uint64_t writes_claimed_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  // A full chunk may still be being filled by an earlier batch, so writes are queued in order.
  std::map<uint64_t, std::vector<Write>> filled_;
  uint64_t appends_filled_ = 0;
  std::deque<Write> queue_;
  std::atomic<uint64_t> writes_done_{0};
  std::vector<uint8_t*> free_;
  std::optional<SequenceToken> waiter_;
  std::exception_ptr failure_;
  bool ending_ = false;
  std::vector<std::mutex> creating_;
  std::optional<TaskGroup> writers_;
};

}  // namespace keysieve
