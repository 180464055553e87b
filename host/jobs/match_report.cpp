#include "host/jobs/match_report.h"

#include "host/engine/equal_key_matcher.h"
#include "host/formats/parquet/parquet_module.h"
#include "host/formats/text/text_table_writer.h"
#include "host/keys/unicode.h"
#include "host/records/output_name.h"
#include "host/records/selection_output.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

// For the encoders of a Parquet file's columns.
constexpr size_t kParquetTableBytes = 4 * kMiB;

Format choose_match_format(const std::string& path) {
  const Format format = format_by_extension(path).value_or(Format::jsonl);
  return format == Format::csv || format == Format::parquet ? format : Format::jsonl;
}

TableValue to_nullable_text(const ByteBuffer& text) {
  return text.size() == 0 ? TableValue() : TableValue(to_text(text.bytes()));
}

// Each invalid byte or surrogate becomes U+FFFD.
std::string_view to_valid_utf8(Bytes text, ByteBuffer& buffer) {
  if (is_strict_utf8(text)) return to_text(text);
  buffer.clear();
  while (!text.empty()) {
    const Bytes character = text.first(first_character(text).size);
    buffer.append(is_strict_utf8(character) ? to_text(character) : "\uFFFD");
    text = text.subspan(character.size());
  }
  return to_text(buffer.bytes());
}

}  // namespace

void MatchReport::validate_path(const std::string& path, const Output& output,
                                const std::string& dropped) {
  if (path.empty()) return;
  const Format format = choose_match_format(path);
  check_output_name(path, format, "the matches as JSON Lines");
  if (format == Format::parquet && compression_by_extension(path) != Compression::none)
    throw UsageError(
        quote(path) +
        " is named as if compressed, and Parquet keeps its own codec; name it .parquet");
  validate_separate_output("--matches", path, "the output", get_path(output));
  if (!dropped.empty())
    validate_separate_output("--matches", path, "the file of --dropped", dropped);
}

MemoryRequirements MatchReport::add_requirements(const std::string& path, bool reads_ids,
                                                 MemoryRequirements requirements) {
  if (reads_ids) {
    if (requirements.input.copies > 0) requirements.input.copies += 2;
    requirements.extra_bytes_per_record += 2 * sizeof(uint64_t);
  }
  if (path.empty()) return requirements;
  requirements.extra_bytes_per_record =
      std::max(requirements.extra_bytes_per_record, EqualKeyMatcher::kBytesPerRecord);
  requirements.compresses_output |= compression_by_extension(path) != Compression::none;
  requirements.may_choose_gpu = false;
  if (choose_match_format(path) == Format::parquet)
    requirements.input.library_bytes = kParquetLibraryBytes + kParquetTableBytes;
  return requirements;
}

MatchReport::MatchReport(Engine& engine, const Sources& sources, RecordInput& records,
                         Options options)
    : records_(records), options_(std::move(options)) {
  if (options_.path.empty()) return;
  using enum TableColumn::Type;
  columns_ = {
      {{"file", text},
       {"row", integer},
       {"id", text},
       {"match_file", text},
       {"match_row", integer},
       {"match_id", text},
       options_.has_shared_text ? TableColumn{"text", text} : TableColumn{"similarity", real}}};
  validate_output_is_not_input(sources, options_.path, "--matches");
  file_.emplace(sources,
                ByteWriter::Style{.closed_pipe_fails = true, .permissions = options_.permissions},
                options_.path);
  const auto sink = [this](Bytes bytes) { file_->append(bytes); };
  const Format format = choose_match_format(options_.path);
  table_ =
      format == Format::parquet
          ? parquet_module().start_table(
                columns_, std::max(engine.reserve_memory_share(8, 128 * kMiB) / 2, 64 * kKiB), sink)
          : make_text_table_writer(format, columns_, sink);
}

OnMatch MatchReport::get_callback() {
  if (!table_) return {};
  return [this](const Match& match) { write_match(match); };
}

void MatchReport::write_match(const Match& match) {
  const RecordLocation own = records_.locate_record(match.record, ids_[0]);
  const RecordLocation other =
      !match.is_in_build_side ? records_.locate_record(match.other_record, ids_[1])
      : options_.history != nullptr
          ? options_.history->locate_record(match.other_record, ids_[1])
          : options_.other_records->locate_record(match.other_record, ids_[1]);
  const std::array<TableValue, 7> values{
      to_valid_utf8(to_bytes(own.path), repaired_texts_[0]),
      static_cast<int64_t>(own.row),
      to_nullable_text(ids_[0]),
      to_valid_utf8(to_bytes(other.path), repaired_texts_[1]),
      static_cast<int64_t>(other.row),
      to_nullable_text(ids_[1]),
      options_.has_shared_text ? TableValue(to_valid_utf8(match.shared_text, repaired_texts_[2]))
                               : TableValue(match.similarity)};
  table_->write_row(values);
}

void MatchReport::prepare() {
  if (!table_) return;
  table_->finish();
  file_->prepare();
}

void MatchReport::commit() {
  if (file_) file_->commit();
}

}  // namespace keysieve
