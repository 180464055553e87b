// An input file as plain bytes: decompressed, in UTF-8 and without a byte-order mark.
#pragma once

#include "host/io/byte_stream.h"
#include "host/io/file_names.h"

namespace keysieve {

struct DecodeOptions {
  const Input& input;  // if binary, it is never sniffed, and is decompressed only by extension
  std::function<size_t()> largest_window;
  std::function<void()> check_abandoned;
};

class DecodedFile {
 public:
  // "-" is standard input, which a regular file serves from `standard_input_start`.
  DecodedFile(const std::string& path, uint64_t standard_input_start, const DecodeOptions& options);

  const std::shared_ptr<const File>& file() const { return file_; }
  const struct stat& status() const { return status_; }
  Compression compression() const { return compression_; }
  bool has_bom() const { return has_mark_; }
  BufferedStream& stream() const { return *stream_; }
  uint64_t consumed() const { return raw_->consumed(); }
  // Decodes ahead of the reader. False when there is no more to do.
  bool queue_more(size_t bytes, BlockPool& pool) {
    return queue_ != nullptr && queue_->queue_more(bytes, pool);
  }
  // As QueuedStream's, for reads that go straight through stream().
  DeferredCopies defer_copies(const std::function<void()>& read) {
    if (queue_ != nullptr) return queue_->defer_copies(read);
    read();
    return {};
  }

  // If the stream is just the file's own bytes, the offset in the file of its first.
  std::optional<uint64_t> get_raw_data_offset() const { return plain_start_; }

 private:
  void begin_text(const std::string& path, const Input& input);
  // Throws for UTF-16 and UTF-32, whose records would be split inside a character.
  void validate_narrow_encoding() const;
  void check_name(const std::string& path, const Input& input) const;
  void wrap(std::unique_ptr<ByteStream> decoder);

  std::shared_ptr<const File> file_;
  struct stat status_;
  Compression compression_ = Compression::none;
  bool has_mark_ = false;
  std::optional<uint64_t> plain_start_;
  const FileStream* raw_;
  QueuedStream* queue_ = nullptr;
  std::unique_ptr<BufferedStream> stream_;
};

// Files in /proc claim to be regular and empty, and can be read only like pipes.
inline bool is_seekable(const struct stat& about) {
  return S_ISREG(about.st_mode) && about.st_size > 0;
}

}  // namespace keysieve
