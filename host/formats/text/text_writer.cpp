#include "host/formats/text/text_writer.h"

#include <fmt/format.h>

#include <charconv>

#include "host/formats/text/output_records.h"
#include "host/records/output_name.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

struct RecordBuffers {
  Scratch<uint32_t> chosen;
  ByteBuffer records;
};

// Returns whether the name is one of a table, whose delimiter has yet to show that it fits.
bool check_name(const std::string& path, const Sources& sources, const RecordWriter::Style& style) {
  using enum RecordWriter::Content;
  const std::optional<Format> named = format_by_extension(path);
  const auto has_name_like = [&](std::string_view other) {
    return std::ranges::any_of(sources.files, [&](const Source& source) {
      return get_inner_extension(source.path) == get_inner_extension(other);
    });
  };
  Format format = sources.input.format;
  if (format == Format::binary && style.content == keys) format = Format::lines;
  if (has_name_like(path) && named != Format::parquet) return false;
  if (is_delimited(format) && named && is_delimited(*named)) return named != format;
  // A pipe's lines may be anything, and come out as they went in.
  const bool is_unknown = format == Format::lines && style.content == records &&
                          style.added_column_name.empty() && !has_name_like(".txt");
  check_output_name(path, is_unknown || sources.bytes() == 0 ? Format::by_extension : format,
                    name_of(format));
  return false;
}

}  // namespace

TextWriter::TextWriter(const Output& output, const Sources& sources, Style own_style)
    : RecordWriter(sources, std::move(own_style)),
      adds_partition_columns_(output.folder.empty() && !sources.partition_columns.empty()) {
  if (!added_column_name().empty() && sources.input.format == Format::binary)
    throw UsageError(
        fmt::format("binary records cannot hold the added value {}", quote(added_column_name())));
  const bool has_digests = style().content == Content::digests;
  if (has_digests) check_digests_name(output.file);
  const bool needs_delimiter =
      !has_digests && output.folder.empty() && check_name(output.file, sources, style());
  head_.emplace(sources.input, needs_delimiter ? output.file : "");
  open(output);
}

void TextWriter::write_selected(Batch& batch, SelectionMask selection_mask, uint8_t chosen) {
  TextBatch& text = TextBatch::of(batch);
  auto& buffers = batch.scratch<RecordBuffers>();
  const auto indexes = select_indexes(selection_mask.size(), buffers.chosen,
                                      [=](size_t i) { return selection_mask[i] == chosen; });
  const OutputRecords records(TextBatch::of(batch), adds_partition_columns_);
  if (records.are_unchanged())
    return write(batch, text.join(indexes, buffers.records), indexes.size());
  buffers.records.clear();
  for (const uint32_t i : indexes) buffers.records.append(records[i]);
  write(batch, buffers.records.bytes(), indexes.size());
}

void TextWriter::write_marked(Batch& batch, SelectionMask digits) {
  const TextBatch& text = TextBatch::of(batch);
  auto& buffers = batch.scratch<RecordBuffers>();
  static constexpr std::array<uint8_t, kPadding + 3> kDigits{'0', '1', '2'};
  const OutputRecords records(TextBatch::of(batch), adds_partition_columns_);
  buffers.records.clear();
  buffers.records.ensure_capacity(text.bytes.size() + 2 * digits.size());
  for (size_t i = 0; i < digits.size(); ++i) {
    text.source_file->syntax->formatter->add_value(style().added_column_name, style().added_kind,
                                                   {&kDigits[digits[i]], 1}, records[i],
                                                   buffers.records);
  }
  write(batch, buffers.records.bytes(), digits.size());
}

void TextWriter::write_numbered(Batch& batch, std::span<const uint64_t> numbers) {
  const TextBatch& text = TextBatch::of(batch);
  auto& buffers = batch.scratch<RecordBuffers>();
  const auto indexes =
      select_indexes(numbers.size(), buffers.chosen, [=](size_t i) { return numbers[i] != 0; });
  const RecordFormatter& formatter = *text.source_file->syntax->formatter;
  buffers.records.clear();
  buffers.records.ensure_capacity(text.bytes.size() + 2 * indexes.size());
  const OutputRecords records(TextBatch::of(batch), adds_partition_columns_);
  std::array<char, 2 * kPadding> digits{};
  for (const uint32_t i : indexes) {
    const char* end = std::to_chars(digits.begin(), digits.begin() + kPadding, numbers[i]).ptr;
    formatter.add_value(style().added_column_name, ValueKind::number,
                        to_bytes(std::string_view(digits.data(), end)), records[i],
                        buffers.records);
  }
  write(batch, buffers.records.bytes(), indexes.size());
}

void TextWriter::write_digests(Batch& batch, Digests digests) {
  if (style().content == Content::digests) return write_digest_lines(batch, digests);
  const TextBatch& text = TextBatch::of(batch);
  ByteBuffer& out = batch.scratch<RecordBuffers>().records;
  out.clear();
  out.ensure_capacity(batch.record_count * (digests.digits + 1) + text.bytes.size());
  const OutputRecords records(TextBatch::of(batch), adds_partition_columns_);
  const RecordFormatter& formatter = *text.source_file->syntax->formatter;
  digests.for_each(batch, [&](size_t record, Bytes digest) {
    formatter.add_value(added_column_name(), ValueKind::text, digest, records[record], out);
  });
  write(batch, out.bytes(), batch.record_count);
}

RecordWriter::SourcePosition TextWriter::get_source_position(Batch& batch) const {
  const TextBatch& text = TextBatch::of(batch);
  const SourceFileInfo& source_file = *text.source_file;
  const Compression named = compression_by_extension(sources().files[source_file.index].relative);
  return {source_file.index, text.location.ends_file,
          named != Compression::none ? named : source_file.compression};
}

std::string TextWriter::make_header(Batch& batch, bool begins_file, bool writes_records) {
  if (style().content == Content::digests) return "";
  if (begins_file && has_directory()) {
    head_.emplace(sources().input);
    has_begun_ = false;
  }
  const SourceFileInfo& source_file = *TextBatch::of(batch).source_file;
  std::string head;
  if (begins_file && head_->is_first_header(source_file, source_file.syntax->formatter->layout()))
    head = source_file.syntax->formatter->header(added_column_name(), adds_partition_columns_);
  head_->validate_batch(TextBatch::of(batch));
  if ((writes_records || !head.empty()) && !std::exchange(has_begun_, true))
    head.insert(0, head_->mark());
  return head;
}

}  // namespace keysieve
