#include "host/records/byte_writer.h"

#include <fmt/format.h>

#include <ranges>

#include "host/io/frame_cutter.h"
#include "host/runtime/machine.h"
#include "host/runtime/ordered_chain.h"
#include "host/runtime/phase_timer.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

// An output that leaves the page cache does so in steps. Each goes over several earlier ones again,
// as those were still being written out.
constexpr uint64_t kEvictionStep = 32 * kMiB;
constexpr uint64_t kEvictedRange = 12 * kEvictionStep;

struct OutputBuffers {
  ByteBuffer frames;
  ByteBuffer compressed;
  Compressor compressor;
};

}  // namespace

struct ByteWriter::Target {
  File owned_file;
  const File* file = &owned_file;
  Compression compression = Compression::none;
  bool is_seekable_file = true;  // threads can then write side by side
  uint64_t size = 0;
  FrameCutter frames;
  OrderedChain frame_order;
  // Batches that have yet to write, and one for those to come. The last closes a directory's file.
  std::atomic<size_t> writers{1};
  bool evicts_page_cache = false;

  void write_at(Bytes bytes, uint64_t offset) const {
    file->write_at(bytes, offset);
    const uint64_t end = round_down(offset, kEvictionStep);
    if (evicts_page_cache && end >= kEvictedRange && offset + bytes.size() >= end + kEvictionStep)
      file->evict(end - kEvictedRange, kEvictedRange);
  }
};

ByteWriter::ByteWriter(const Sources& sources, Style style)
    : sources_(sources), style_(std::move(style)), records_(sources.files.size()) {
  style_.permissions.restrict_to(sources.permissions);
}

ByteWriter::ByteWriter(const Sources& sources, Style style, const std::string& path)
    : ByteWriter(sources, std::move(style)) {
  open_file(path);
}

void ByteWriter::open(const Output& output) {
  if (!output.file.empty() && !output.folder.empty())
    throw UsageError("give -o or --output-dir, not both");
  output.folder.empty() ? open_file(output.file) : open_directory(output.folder);
}

void ByteWriter::open_file(const std::string& path) {
  file_.emplace(path, style_.permissions);
  if (file_->is_irreversible() || style_.content != Content::records) {
    validate_output_is_not_input(sources_, path, "the output");
  } else {
    replaced_.emplace(sources_, path);
  }
  target_ = std::make_shared<Target>();
  target_->file = &file_->file();
  target_->compression = compression_by_extension(path);
  target_->is_seekable_file = !file_->is_irreversible();
  // The cache cannot hold both, and the output would push out input that has yet to be read.
  const uint64_t input_bytes = sources_.bytes().value_or(0);
  target_->evicts_page_cache = input_bytes > kEvictedRange && input_bytes > usable_memory() / 2;
}

void ByteWriter::open_directory(const std::string& path) {
  std::vector<std::string_view> names;
  for (const Source& source : sources_.files) {
    if (source.path == "-" || names_a_descriptor(follow_links(source.path))) {
      throw UsageError(
          "--output-dir names each output after its input, and a pipe has no name; use -o");
    }
    names.push_back(source.relative);
  }
  std::sort(names.begin(), names.end());
  if (const auto twice = std::adjacent_find(names.begin(), names.end()); twice != names.end()) {
    throw UsageError(quote(*twice) + " is an input twice, and would have two outputs of one name");
  }
  directory_.emplace(path, style_.permissions);
}

ByteWriter::~ByteWriter() = default;

bool ByteWriter::compresses(const Output& output, const Sources& sources) {
  const auto is_named_so = [](const std::string& path) {
    return compression_by_extension(path) != Compression::none;
  };
  if (output.folder.empty()) return is_named_so(output.file);
  return sources.may_be_compressed() ||
         std::ranges::any_of(sources.files, is_named_so, &Source::path);
}

// The ordered sections only assign offsets. Copying, compressing and writing run in parallel.
void ByteWriter::write(Batch& batch, Bytes bytes, size_t records) {
  const PhaseScope writing(Phase::writing);
  const SourcePosition source_position = get_source_position(batch);
  auto& buffers = batch.scratch<OutputBuffers>();
  const bool ends_target = directory_ && source_position.ends_file;
  std::shared_ptr<Target> target;
  std::optional<uint64_t> offset;
  FrameCutter::Claim claim;
  std::optional<OrderedChain::ChainEntry> chain_entry;
  batch.sequence_token.run_in_order(offset_section_, [&] {
    const bool begins_file =
        std::exchange(source_index_, source_position.file) != source_position.file;
    if (begins_file && directory_) {
      target_ = std::make_shared<Target>();
      target_->owned_file = directory_->create(sources_.files[source_position.file].relative);
      target_->compression = source_position.compression;
    }
    const std::string header = make_header(batch, begins_file, !bytes.empty());
    target = target_;
    if (!ends_target) ++target->writers;
    records_[source_position.file] += records;
    if (target->compression != Compression::none) {
      target->frames.begin_with(header);
      claim = target->frames.claim(bytes, ends_target, buffers.frames);
      if (claim.ends_frames()) chain_entry = target->frame_order.join(batch.sequence_token);
      return;
    }
    write_bytes(*target, to_bytes(header));
    offset = assign_offset(*target, bytes);
    if (ends_target) write_bytes(*target, to_bytes(tail()));
  });
  if (offset) target->write_at(bytes, *offset);
  if (directory_ || target->compression != Compression::none) {
    claim.fill();
    batch.sequence_token.run_in_order(frame_fill_section_, [] {});
  }
  // Few batches end a frame. If the others waited for them, few threads would compress at a time.
  if (chain_entry) {
    buffers.compressed.clear();
    claim.compress(target->compression, buffers.compressor, buffers.compressed);
    chain_entry->run([&] { offset = assign_offset(*target, buffers.compressed.bytes()); });
    if (offset) target->write_at(buffers.compressed.bytes(), *offset);
  }
  if (--target->writers == 0) target->owned_file.close();
}

void ByteWriter::write_bytes(Target& target, Bytes bytes) const {
  if (const std::optional<uint64_t> offset = assign_offset(target, bytes))
    target.write_at(bytes, *offset);
}

// Returns where the caller is to write the bytes, unless they had to go out at once.
std::optional<uint64_t> ByteWriter::assign_offset(Target& target, Bytes bytes) const {
  if (target.is_seekable_file) return std::exchange(target.size, target.size + bytes.size());
  try {
    target.file->write(bytes);
    return std::nullopt;
  } catch (const SystemError& error) {
    if (error.code() != EPIPE) throw;
    if (!style_.closed_pipe_fails) throw OutputClosed(error.what());
    throw_pipe_closed(*target.file);
  }
}

void ByteWriter::append_outside_pass(Bytes bytes, bool is_last) {
  ByteBuffer spare;
  const FrameCutter::Claim claim = target_->frames.claim(bytes, is_last, spare);
  claim.fill();
  if (target_->compression == Compression::none) {
    for (const Bytes frames : claim.finished()) write_bytes(*target_, frames);
    return;
  }
  Compressor compressor;
  ByteBuffer compressed;
  claim.compress(target_->compression, compressor, compressed);
  write_bytes(*target_, compressed.bytes());
}

void ByteWriter::adopt(size_t first_file, const std::string& directory,
                       std::span<const uint64_t> records) {
  const auto files = std::span(sources_.files).subspan(first_file, records.size());
  directory_->move_in(
      directory, files | std::views::transform(&Source::relative) | std::ranges::to<std::vector>());
  std::ranges::copy(records, std::span(records_).subspan(first_file).begin());
}

void ByteWriter::prepare(Durability durability) {
  if (directory_) return directory_->prepare(durability);
  if (!std::exchange(prepared_, true)) append_outside_pass(to_bytes(tail()), true);
  file_->prepare(durability);
  if (replaced_) replaced_->validate_not_modified();
}

void ByteWriter::validate_replaceable(std::string_view what) const {
  if (!file_ || !file_->would_replace_other_bytes()) return;
  throw Error(fmt::format(
      "{} is already there, and may be the only copy of {}; nothing has been saved. Move it aside, "
      "or name another file",
      file_->file().name(), what));
}

void ByteWriter::commit(Durability durability) {
  prepare(durability);
  directory_ ? directory_->commit(durability) : file_->commit(durability);
}

}  // namespace keysieve
