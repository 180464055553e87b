#include "host/formats/text/batch_log.h"

#include <fmt/format.h>
#include <isa-l/crc.h>

#include "host/io/paths.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

// CRC-32C, for which processors have an instruction. Records are shorter than 2 GiB.
uint32_t quick_checksum(Bytes bytes) {
  return crc32_iscsi(const_cast<uint8_t*>(bytes.data()), static_cast<int>(bytes.size()), 0);
}

struct FilteringBuffers {
  Scratch<uint32_t> chosen;
  Scratch<uint64_t> positions;
  ByteBuffer records;
};

}  // namespace

void BatchLog::add_filtered(TextBatch& batch, SelectionMask selection_mask) {
  if (!is_spooled(*batch.source_file) || selection_mask.empty())
    return add(batch, batch.sequence_token);
  auto& own = batch.scratch<FilteringBuffers>();
  const size_t count = select_indexes(selection_mask.size(), own.chosen, [=](size_t i) {
                         return selection_mask[i] != kNo;
                       }).size();
  const std::span chosen(own.chosen.data(), count);
  const std::span positions(own.positions.reserve(count), count);
  for (size_t i = 0; i < count; ++i) {
    positions[i] = batch.first_key_index + chosen[i];
    chosen[i] = static_cast<uint32_t>(batch.get_record_index(chosen[i]));
  }
  const Bytes bytes = batch.join(chosen, own.records);
  if (bytes.size() + positions.size_bytes() >= batch.bytes.size())
    return add(batch, batch.sequence_token);
  add(batch, bytes, positions, batch.sequence_token, {});
}

void BatchLog::add(const TextBatch& batch, Bytes bytes, std::span<const uint64_t> positions,
                   const SequenceToken& sequence_token, const RecordIndex& record_index) {
  const bool spooled = is_spooled(*batch.source_file);
  Entry entry{batch.location,
              batch.first_key_index,
              batch.first_record,
              0,
              0,
              bytes.size(),
              batch.max_lines,
              batch.keys->size(),
              positions.size(),
              quick_checksum(bytes),
              record_index.is_known ? record_index.irregular_lines.size() : kNoRecordIndex};
  sequence_token.run_in_order(ordered_section_, [&] {
    if (source_files_.empty() || source_files_.back() != batch.source_file)
      add_source_file(batch.source_file);
    entry.index = count_++;
    entry.source_file = source_files_.size() - 1;
    if (spooled) {
      entry.location.offset = spool_.size();
      entry.location.added_bytes = 0;  // the spool has the added line end
      spool_.append(bytes);
      spool_.append(to_bytes(positions));
    }
    entries_.append_value(entry);
    if (!record_index.irregular_lines.empty())
      entries_.append(to_bytes(std::span(record_index.irregular_lines)));
    bytes_ += entry.size;
    has_long_batches_ |= !fits_block(entry);
  });
}

bool BatchLog::fits_block(const Entry& entry) const {
  return entry.size <=
         compute_headroom(limits_.block_bytes) + limits_.block_bytes + kLongestLineEnd;
}

void BatchLog::add_source_file(const std::shared_ptr<const SourceFileInfo>& source_file) {
  if (source_files_.empty() || source_files_.back()->syntax != source_file->syntax) {
    // A header is held as its row, and as a string for each name.
    const std::string header = source_file->syntax->formatter->header("", false);
    const auto separators = std::count_if(header.begin(), header.end(),
                                          [](uint8_t byte) { return std::isalnum(byte) == 0; });
    header_bytes_ += 2 * header.size() + 2 * sizeof(std::string) * static_cast<size_t>(separators);
  }
  if (source_files_.size() > 1 && header_bytes_ > limits_.header_bytes) {
    throw Error(
        fmt::format(
            "the inputs' different headers exceed the {} that the memory limit allows; use {}",
            byte_size(limits_.header_bytes),
            memory_option(kMemoryPerHeaderByte * (header_bytes_ / source_files_.size() + 1) * 2 *
                          sources_.files.size())),
        Error::Cause::memory_cap);
  }
  source_files_.push_back(source_file);
}

// Checksums cover what was read. This also catches what was added.
void BatchLog::check_unchanged() const {
  for (const std::shared_ptr<const SourceFileInfo>& source_file : source_files_) {
    if (is_spooled(*source_file)) continue;
    const std::string& path = sources_.files[source_file->index].path;
    const std::optional<struct stat> now =
        path == "-" ? File::standard_input().status() : get_file_status(path);
    if (!now || FileVersion::of(*now) != FileVersion::of(source_file->status))
      fail_as_changed(source_file->name);
  }
}

BatchLog::Replay::Replay(const BatchLog& log, Requested requested, LongRecordBudget& long_records,
                         Pipeline& pipeline)
    : replay_log_(log),
      requested_(std::move(requested)),
      long_records_(long_records),
      pipeline_(pipeline),
      files_(log.sources_, log.limits_),
      entries_(log.entries_) {}

bool BatchLog::Replay::next(TextBatch& batch, RecordIndex& record_index) {
  DeferredCopies copies;
  std::unique_lock lock = pipeline_.acquire_sequence_token(
      files_, batch.sequence_token, [&] { return !failed_ && !entries_.at_end(); });
  if (!lock) return false;
  failed_ = true;  // until the part that holds the lock is over
  batch.listed_positions = nullptr;
  const std::optional<Entry> entry = next_entry(record_index);
  if (!entry) return false;
  batch.source_file = replay_log_.source_files_[entry->source_file];
  batch.location = entry->location;
  batch.first_key_index = entry->first_key_index;
  batch.first_record = entry->first_record;
  batch.max_lines = entry->max_lines;
  const MutableBytes bytes = allocate_buffer(*entry, batch);
  batch.bytes = bytes;

  const bool spooled = replay_log_.is_spooled(*batch.source_file);
  const MutableBytes stored = bytes.first(bytes.size() - entry->location.added_bytes);
  size_t count = stored.size();
  std::optional<uint64_t> start;
  std::shared_ptr<const File> file;
  if (!spooled) {
    DecodedFile& decoded = files_.open(batch.source_file->index, batch.sequence_token);
    start = decoded.get_raw_data_offset();
    file = decoded.file();
    // An empty batch may lie within a long record, past the start of the next.
    if (!start && !stored.empty()) {
      decoded.stream().skip_to(entry->location.offset);
      copies = decoded.defer_copies([&] { count = decoded.stream().read_all(stored); });
    }
  }
  failed_ = false;
  lock.unlock();

  copies.make();
  if (spooled) replay_log_.spool_.read(entry->location.offset, stored);
  if (entry->listed_keys > 0) read_positions(*entry, batch);
  if (start) count = file->read_at(stored, *start + entry->location.offset);
  if (entry->location.added_bytes > 1) bytes[stored.size()] = '\r';
  if (entry->location.added_bytes > 0) bytes.back() = *batch.source_file->syntax->terminator();
  if (count != stored.size() || quick_checksum(bytes) != entry->checksum)
    fail_as_changed(batch.source_file->name);
  return true;
}

std::optional<BatchLog::Entry> BatchLog::Replay::next_entry(RecordIndex& record_index) {
  while (!entries_.at_end()) {
    const auto entry = entries_.next_value<Entry>();
    record_index.is_known = entry.irregular_lines != kNoRecordIndex;
    record_index.key_count = entry.key_count;
    record_index.irregular_lines.resize(record_index.is_known ? entry.irregular_lines : 0);
    if (!record_index.irregular_lines.empty())
      entries_.read(to_mutable_bytes(std::span(record_index.irregular_lines)));
    consumed_ += entry.size;
    if (requested_(entry)) return entry;
  }
  return std::nullopt;
}

MutableBytes BatchLog::Replay::allocate_buffer(const Entry& entry, TextBatch& batch) {
  batch.block.clear();
  if (replay_log_.fits_block(entry)) return {batch.block.ensure_capacity(entry.size), entry.size};
  long_records_.wait_for_capacity(batch.sequence_token, entry.size);
  const MutableBytes available(batch.long_record.ensure_capacity(entry.size), entry.size);
  batch.long_record.extend(entry.size);
  long_records_.reserve_bytes(entry.size);
  return available;
}

void BatchLog::Replay::read_positions(const Entry& entry, TextBatch& batch) const {
  const std::span positions(batch.scratch<FilteringBuffers>().positions.reserve(entry.listed_keys),
                            entry.listed_keys);
  replay_log_.spool_.read(entry.location.offset + entry.size, to_mutable_bytes(positions));
  batch.listed_positions = positions.data();
}

}  // namespace keysieve
