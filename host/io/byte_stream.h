// Sequential input, and the layers that decode it.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "host/io/file.h"
#include "host/runtime/serial_section.h"

namespace keysieve {

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Waits for at least one byte. Zero at the end.
  virtual size_t read_some(MutableBytes into) = 0;
  // Whether read_some would return without waiting for a pipe.
  virtual bool ready() = 0;

  // Short only at the end.
  size_t read_all(MutableBytes into);
};

class FileStream final : public ByteStream {
 public:
  // A regular file is read from `position` without moving its cursor. While a pipe is silent,
  // `check_abandoned` is called now and then, and may throw.
  FileStream(std::shared_ptr<const File> file, std::optional<uint64_t> position,
             std::function<void()> check_abandoned);

  size_t read_some(MutableBytes into) override;
  bool ready() override;
  uint64_t consumed() const { return consumed_; }

 private:
  std::shared_ptr<const File> file_;
  std::optional<uint64_t> start_;
  std::function<void()> check_abandoned_;
  uint64_t consumed_ = 0;
  bool ended_ = false;  // a terminal would go on after its end
};

// Lets a reader look ahead.
class BufferedStream final : public ByteStream {
 public:
  explicit BufferedStream(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {}

  Bytes buffered() const { return buffer_.bytes().subspan(taken_); }
  // Adds up to `max_size` bytes to the buffer. False at the end.
  bool buffer_more(size_t max_size);
  void consume(size_t count) {
    taken_ += count;
    position_ += count;
  }
  uint64_t position() const { return position_; }
  // Consumes bytes until position() is `offset`, or the stream ends.
  void skip_to(uint64_t offset);

  size_t read_some(MutableBytes into) override;
  bool ready() override { return !buffered().empty() || more_is_ready(); }
  bool more_is_ready() { return source_->ready(); }

 private:
  std::unique_ptr<ByteStream> source_;
  ByteBuffer buffer_;
  size_t taken_ = 0;
  uint64_t position_ = 0;
};

// Buffers for QueuedStreams. Reusing them saves a page fault for every 4 KiB.
class BlockPool {
 public:
  // It comes back when its last owner has gone.
  std::shared_ptr<ByteBuffer> take();
  void clear();

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<ByteBuffer>> free_;
  size_t made_ = 0;
};

// Bytes that have been read from a queue, and have yet to reach their places.
class DeferredCopies {
 public:
  void make();

 private:
  friend class QueuedStream;
  struct Copy {
    std::shared_ptr<const ByteBuffer> block;
    Bytes from;
    uint8_t* to;
  };

  std::vector<Copy> copies_;
};

// Lets a thread with nothing else to do read a stream before it is needed.
class QueuedStream final : public ByteStream {
 public:
  explicit QueuedStream(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {}

  // False at the end. The pool must outlive the stream.
  bool queue_more(size_t bytes, BlockPool& pool);
  // Calls read(), and leaves the copying of queued bytes to the caller, who can unlock first.
  DeferredCopies defer_copies(const std::function<void()>& read);

  size_t read_some(MutableBytes into) override;
  bool ready() override;

 private:
  template <class Call>
  auto decoding(Call call);

  std::unique_ptr<ByteStream> source_;
  std::deque<std::shared_ptr<const ByteBuffer>> queue_;
  size_t taken_ = 0;
  std::optional<DeferredCopies> late_;
};

// Turns the bytes of one stream into those of another.
class DecodingStream : public ByteStream {
 public:
  size_t read_some(MutableBytes into) override;
  bool ready() override;

 protected:
  DecodingStream(std::unique_ptr<BufferedStream> source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {}

  // Does what it can without more input, and moves both views past what it has used.
  virtual void decode(Bytes& in, MutableBytes& out) = 0;
  // Throws unless the input may end here, with `left` unused. May write a last character.
  virtual void finish(Bytes left, MutableBytes& out) = 0;

  [[noreturn]] void fail(std::string_view problem, Error::Cause cause = Error::Cause::other) const;

 private:
  size_t decode_buffered(MutableBytes into);
  void read_source();

  std::unique_ptr<BufferedStream> source_;
  std::string name_;
  bool ended_ = false;
  // Decoded by ready(), or for a reader that has less room than one character needs.
  uint8_t held_[16] = {};
  Bytes unread_;
};

}  // namespace keysieve
