#include "host/formats/text/block_reader.h"

namespace keysieve {
namespace {

bool has_lf(const DecodedFile& file, uint64_t reach) {
  std::vector<uint8_t> chunk(64 * kKiB);
  for (uint64_t at = 0; file.get_raw_data_offset() && at <= reach; at += chunk.size()) {
    chunk.resize(file.file()->read_at(chunk, *file.get_raw_data_offset() + at));
    if (chunk.empty()) break;
    if (to_text(chunk).contains('\n')) return true;
  }
  return false;
}

}  // namespace

// A stream is read by one thread at a time. A plain file's blocks are only claimed in order, and
// are read side by side.
std::optional<InputBlock> BlockReader::next(TextBatch& batch, size_t max_bytes) {
  const size_t headroom = compute_headroom(limits_.block_bytes);
  DeferredCopies copies;
  std::unique_lock lock = pipeline_.acquire_sequence_token(files_, batch.sequence_token,
                                                           [&] { return !failed_ && !at_end(); });
  if (!lock) return std::nullopt;
  failed_ = true;  // until the part that holds the lock is over
  batch.listed_positions = nullptr;
  batch.block.clear();
  InputBlock block{
      {batch.block.ensure_capacity(headroom + limits_.block_bytes + kLongestLineEnd) + headroom,
       max_bytes},
      0,
      0,
      !source_file_,
      false};
  DecodedFile& decoded = files_.open(current_, batch.sequence_token);
  if (!source_file_) begin(decoded);
  batch.source_file = source_file_;
  block.offset = offset_;
  const std::shared_ptr<const File> file = decoded.file();
  const std::optional<uint64_t> start = decoded.get_raw_data_offset();
  if (start) {
    const Chunk chunk = sources_.files[current_].chunk;
    const uint64_t size = std::min(static_cast<uint64_t>(source_file_->status.st_size), chunk.end);
    const uint64_t left = size - std::min(size, *start + block.offset);
    block.ends_file = left <= block.bytes.size();
    if (block.ends_file) block.bytes = block.bytes.first(left);
    block.consumed = consumed_before_ + block.offset - chunk.begin + block.bytes.size();
  } else {
    copies = decoded.defer_copies([&] {
      block.bytes = block.bytes.first(fill(decoded.stream(), block.bytes, block.ends_file));
    });
    block.consumed = consumed_before_ + decoded.consumed();
  }
  offset_ += block.bytes.size();
  if (block.ends_file) {
    consumed_before_ = block.consumed;
    source_file_.reset();
    ++current_;
  }
  failed_ = false;
  lock.unlock();

  copies.make();
  if (start && file->read_at(block.bytes, *start + block.offset) != block.bytes.size())
    fail_as_changed(file->name());
  return block;
}

void BlockReader::begin(DecodedFile& file) {
  const std::string& name = file.file()->name();
  const Source& listed = sources_.files[current_];
  FilePrefix prefix(
      file.stream(),
      {listed.path, name, !listed.bytes, [&] { return has_lf(file, limits_.longest_record); }},
      scan_options_.terminator());
  auto syntax = read_syntax(scan_options_, prefix);
  const bool uses_crlf = syntax->table
                             ? syntax->table->uses_crlf
                             : syntax->terminator() == '\n' && prefix.peek_line().ends_with("\r\n");
  if (!syntax_ || !syntax_->is_same(*syntax)) syntax_ = std::move(syntax);
  offset_ = std::max<uint64_t>(file.stream().position(), listed.chunk.begin);
  source_file_ = std::make_shared<SourceFileInfo>(SourceFileInfo{
      current_, name, syntax_, file.compression(), file.has_bom(), prefix.lines_consumed() + 1,
      file.status(), uses_crlf, sources_.get_partition_values(current_)});
}

// Stops early when a pipe falls silent or has been slow for a while, so that what has come goes
// out.
size_t BlockReader::fill(BufferedStream& stream, MutableBytes into, bool& ended) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(50);
  size_t filled = 0;
  do {
    const size_t count = stream.read_some(into.subspan(filled));
    filled += count;
    ended = count == 0;
  } while (!ended && filled < into.size() && Clock::now() < deadline && stream.ready());
  return filled;
}

}  // namespace keysieve
