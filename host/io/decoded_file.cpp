#include "host/io/decoded_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>

#include "host/io/decompression.h"
#include "host/io/paths.h"
#include "host/io/signatures.h"
#include "host/io/transcoding.h"
#include "host/io/wide_text.h"

namespace keysieve {
namespace {

[[noreturn]] void reject_if(const File& file, std::string_view description) {
  throw Error(fmt::format("{} is {}", file.name(), description));
}

// A seen-set's runs have no signature, but the manifest beside them has.
void validate_not_seen_set(const std::string& path, const File& file) {
  const std::string name = get_last_part(path);
  if (name != "manifest" && !name.starts_with("run-")) return;
  const std::optional<File> manifest =
      File::try_open(get_parent(path) + "/manifest", O_RDONLY | O_NONBLOCK, 0, {ENOENT, EACCES});
  if (!manifest || !is_seekable(manifest->status())) return;
  std::array<uint8_t, kLongestSignature> start{};
  const Signature found = compute_signature({start.data(), manifest->read_at(start, 0)});
  if (found.bytes.starts_with("\x89KSS")) reject_if(file, found.description);
}

}  // namespace

DecodedFile::DecodedFile(const std::string& path, uint64_t standard_input_start,
                         const DecodeOptions& options)
    : file_(std::make_shared<File>(path == "-" ? File::standard_input()
                                               : File::open_stream(path, O_RDONLY))),
      status_(file_->status()) {
  if (is_seekable(status_)) plain_start_ = path == "-" ? standard_input_start : 0;
  auto raw = std::make_unique<FileStream>(file_, plain_start_, options.check_abandoned);
  raw_ = raw.get();
  stream_ = std::make_unique<BufferedStream>(std::move(raw));

  validate_not_seen_set(path, *file_);
  const Compression named = compression_by_extension(path);
  const bool is_binary = options.input.format == Format::binary;
  if (named != Compression::none || !is_binary) compression_ = sniff(*stream_).compression;
  // A failed download may be too short to be known by its first bytes, or empty.
  if (named != Compression::none && ends_within_signature(named, stream_->buffered()))
    reject_if(*file_, "too short for compressed data; the file is cut short");
  if (is_binary) compression_ = named;
  if (compression_ != Compression::none) {
    wrap(decompress(compression_, std::move(stream_), file_->name(), options.largest_window));
  }
  if (!is_binary) begin_text(path, options.input);
}

void DecodedFile::begin_text(const std::string& path, const Input& input) {
  const Signature found = sniff(*stream_);
  if (found.content == Content::foreign ||
      (found.content == Content::utf32 && input.encoding.empty()))
    reject_if(*file_, found.description);
  if (found.content == Content::compressed)
    reject_if(*file_, "compressed twice; decompress it once first");
  if (found.content == Content::text && input.encoding.empty()) {
    if (!input.nul_terminated) validate_narrow_encoding();
    check_name(path, input);
  }

  // A mark exceeds the option, which may be meant for another input.
  has_mark_ = found.content != Content::text;
  const std::string encoding = found.content == Content::utf16 ? "UTF-16" : input.encoding;
  if (!encoding.empty() && found.content != Content::utf8_mark)
    wrap(transcode(encoding, std::move(stream_), file_->name()));
  if (const Signature now = sniff(*stream_); now.content == Content::utf8_mark) {
    stream_->consume(now.bytes.size());
    has_mark_ = true;
  }
}

void DecodedFile::validate_narrow_encoding() const {
  // Only text that is not plain UTF-8 waits for a larger sample, so a slow pipe's first record does
  // not.
  const auto needs_larger_sample = [&] {
    const std::string_view sample = to_text(stream_->buffered());
    return sample.size() < kWideTextSampleBytes &&
           (!sample.contains('\n') || sample.contains('\0'));
  };
  while (needs_larger_sample() &&
         (!to_text(stream_->buffered()).contains('\n') || stream_->ready()) &&
         stream_->buffer_more(kWideTextSampleBytes)) {
  }
  const std::string_view encoding = detect_wide_encoding(stream_->buffered());
  if (encoding.empty()) return;
  reject_if(*file_, fmt::format("{0} text with no byte-order mark; use --encoding {0} to convert "
                                "it, or --encoding utf-8 if its NUL bytes are data",
                                encoding));
}

// Browsers unpack files and keep their names, and some programs call any table .xls. So text under
// such a name is read.
void DecodedFile::check_name(const std::string& path, const Input& input) const {
  if (!looks_binary(stream_->buffered(), input.nul_terminated ? 0 : '\n')) return;
  const Compression named = compression_by_extension(path);
  if (named != Compression::none && compression_ == Compression::none)
    reject_if(*file_, fmt::format("damaged: it is neither {} data nor text", name_of(named)));
  if (has_foreign_extension(path)) {
    reject_if(*file_,
              fmt::format("a .{} file, which keysieve does not read; convert it to CSV, JSON "
                          "Lines or lines",
                          get_inner_extension(path)));
  }
}

void DecodedFile::wrap(std::unique_ptr<ByteStream> decoder) {
  auto queue = std::make_unique<QueuedStream>(std::move(decoder));
  queue_ = queue.get();
  stream_ = std::make_unique<BufferedStream>(std::move(queue));
  plain_start_.reset();
}

}  // namespace keysieve
