#include "host/formats/parquet/parquet_writer.h"

#include "host/formats/parquet/parquet_input.h"
#include "host/records/output_name.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

struct RowGroupBuilder {
  Scratch<uint32_t> outputs;
  Scratch<uint64_t> numbers;
  // While the batch is written.
  std::shared_ptr<const ParquetLayout> layout;
  const EncodedGroup* encoded = nullptr;
};

class ParquetWriter final : public RecordWriter {
 public:
  ParquetWriter(const Plan& plan, const ParquetDataset& dataset, const Output& output,
                Style own_style)
      : RecordWriter(dataset, std::move(own_style)),
        added_{added_column_name(), style().added_kind, style().content == Content::digests},
        writes_lines_(added_.is_alone && output.folder.empty() &&
                      format_by_extension(output.file) != Format::parquet) {
    if (added_.is_alone) added_.name = kDigestName;
    if (writes_lines_) {
      check_digests_name(output.file);
    } else if (output.folder.empty()) {
      check_parquet_output(output.file, dataset);
      layout_ = dataset.shared_layout(added_, 1, plan.limits.header_bytes);
    }
    open(output);
    if (!writes_lines_ && is_terminal())
      throw UsageError(
          "Parquet is not written to a terminal; name a file with -o, or a directory with "
          "--output-dir");
  }

  void write_selected(Batch& batch, SelectionMask selection_mask, uint8_t chosen) override {
    write_rows(batch, {}, [=](size_t i) { return selection_mask[i] == chosen; });
  }

  void write_marked(Batch& batch, SelectionMask digits) override {
    const std::span numbers = cleared_numbers(batch);
    std::ranges::copy(digits, numbers.begin());
    write_rows(batch, {.numbers = numbers}, [](size_t) { return true; });
  }

  void write_numbered(Batch& batch, std::span<const uint64_t> numbers) override {
    write_rows(batch, {.numbers = numbers}, [=](size_t i) { return numbers[i] != 0; });
  }

  void write_digests(Batch& batch, Digests digests) override {
    if (writes_lines_) return write_digest_lines(batch, digests);
    const std::span numbers = cleared_numbers(batch);
    for (size_t key = 0; key < batch.keys->size(); ++key)
      numbers[batch.get_record_index(key)] = key + 1;
    write_rows(batch, {.numbers = numbers, .texts = digests.hex, .text_bytes = digests.digits},
               [](size_t) { return true; });
  }

 private:
  static std::span<uint64_t> cleared_numbers(Batch& batch) {
    const size_t rows = GroupAt::of(batch).group->rows;
    const std::span numbers(batch.scratch<RowGroupBuilder>().numbers.reserve(rows), rows);
    std::ranges::fill(numbers, 0);
    return numbers;
  }

  template <class IsKept>
  void write_rows(Batch& batch, RowSelection row_selection, IsKept is_kept) {
    GroupAt& at = GroupAt::of(batch);
    auto& row_group_builder = batch.scratch<RowGroupBuilder>();
    const std::span outputs(row_group_builder.outputs.reserve(at.group->rows), at.group->rows);
    for (size_t i = 0; i < batch.record_count; ++i)
      outputs[i] = is_kept(i) ? 0 : RowSelection::kDropped;
    std::ranges::fill(outputs.subspan(batch.record_count), RowSelection::kDropped);
    row_selection.outputs = outputs;
    const auto kept = static_cast<size_t>(std::ranges::count(outputs, 0U));

    std::unique_ptr<EncodedGroup> encoded;
    at.placed([&] {
      const ParquetFile* file = at.open->file.get();
      row_group_builder.layout = !has_directory()  ? layout_
                                 : file != nullptr ? file->layout({added_})
                                                   : nullptr;
      if (kept > 0)
        encoded = std::move(
            file->copy(at.group->index, *row_group_builder.layout, row_selection, at.memory)[0]);
    });
    row_group_builder.encoded = encoded.get();
    write(batch, encoded ? encoded->bytes() : Bytes(), kept);
  }

  SourcePosition get_source_position(Batch& batch) const override {
    const GroupAt& at = GroupAt::of(batch);
    return {at.group->file, at.ends_file, Compression::none};
  }

  std::string make_header(Batch& batch, bool begins_file, bool /*writes_records*/) override {
    if (writes_lines_) return "";
    const auto& row_group_builder = batch.scratch<RowGroupBuilder>();
    if (begins_file && has_directory()) layout_ = row_group_builder.layout;
    const bool begins = !footer_ && layout_;
    if (begins) footer_ = layout_->start_footer();
    if (row_group_builder.encoded != nullptr) footer_->add(*row_group_builder.encoded);
    return begins ? std::string(kParquetMagic) : "";
  }

  std::string tail() override { return footer_ ? std::exchange(footer_, nullptr)->finish() : ""; }

  AddedColumn added_;
  bool writes_lines_;
  std::shared_ptr<const ParquetLayout> layout_;
  std::unique_ptr<ParquetFooter> footer_;
};

}  // namespace

void check_parquet_output(const std::string& path, const Sources& sources) {
  if (compression_by_extension(path) != Compression::none) {
    throw UsageError(
        quote(path) +
        " is named as if compressed, and Parquet keeps its own codec; name it .parquet");
  }
  const auto has_name_like = [&](const Source& source) {
    return get_extension(source.path) == get_extension(path);
  };
  if (std::ranges::none_of(sources.files, has_name_like))
    check_output_name(path, Format::parquet, "Parquet");
}

std::unique_ptr<RecordWriter> open_parquet_writer(const Plan& plan, const ParquetDataset& dataset,
                                                  const Output& output, RecordWriter::Style style) {
  return std::make_unique<ParquetWriter>(plan, dataset, output, std::move(style));
}

}  // namespace keysieve
