// Writes the header of a CSV or TSV file, and its rows with added cells or cut down to their keys.
#include <fmt/format.h>
#include <functional>

#include "host/formats/text/syntax.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

class CsvFormatter final : public RecordFormatter {
 public:
  CsvFormatter(const ScanOptions& scan_options, const CsvHeader& header)
      : RecordFormatter(header.shape.delimiter), scan_options_(scan_options), header_(header) {}

  std::string header(std::string_view added_column_name,
                     bool adds_partition_columns) const override {
    if (!adds_partition_columns || header_.row.empty())
      return with_name(added_column_name, header_.row);
    std::string row;
    for (const size_t index : header_.missing_partition_indexes)
      row += format_leading_cell(scan_options_.partition_columns[index].name);
    return with_name(added_column_name, row + header_.row);
  }

  // The cells go first, since a row may have fewer cells than the header.
  std::vector<std::string> format_partition_values(const TextBatch& batch) const override {
    std::vector<std::string> cells;
    for (const size_t index : header_.missing_partition_indexes) {
      const std::string_view value = to_text(batch.source_file->partition.get_text(index));
      if (header_.shape.has_header)
        validate_cell_quoting(scan_options_.partition_columns[index].name, batch);
      validate_cell_quoting(value, batch);
      cells.push_back(format_leading_cell(value));
    }
    return cells;
  }

  void add_partition_values(const TextBatch& /*batch*/, std::span<const std::string> cells,
                            Bytes record, ByteBuffer& out) const override {
    for (const std::string& cell : cells) out.append(cell);
    out.append(record.subspan(leading_marks(record.data())));
  }

  std::string layout() const override { return header_.layout; }

  std::string key_header(std::string_view added_column_name) const override {
    if (header_.row.empty()) return "";
    ByteBuffer row;
    row.append(header_.row);
    ByteBuffer key;
    write_key_cells(
        header_.shape.dialect(header_.quoting.live.simplest()), row.bytes(),
        [&](size_t index) { return to_bytes(scan_options_.partition_columns[index].name); }, key);
    return with_name(added_column_name, to_text(key.bytes()));
  }

  void write_key(TextBatch& batch, Bytes record, ByteBuffer& out) const override {
    write_key_cells(
        header_.get_dialect(batch.location.scan), record,
        [&](size_t index) { return batch.source_file->partition.get_text(index); }, out);
  }

 private:
  std::string with_name(std::string_view name, std::string_view row) const {
    return name.empty() || row.empty() ? std::string(row)
                                       : fmt::format("{}{}{}", name, header_.delimiter(), row);
  }

  // Always as in RFC 4180. The file's own quoting may be decided only in a later batch, and the
  // output must not depend on batch boundaries.
  std::string format_leading_cell(std::string_view text) const {
    ByteBuffer cell;
    write_cell(header_.shape.dialect(Quoting::doubled), to_bytes(text), cell);
    cell.push_back(header_.shape.delimiter);
    return std::string(to_text(cell.bytes()));
  }

  void validate_cell_quoting(std::string_view text, const TextBatch& batch) const {
    const bool is_quoted = format_leading_cell(text).size() > text.size() + 1;
    Quotings readable = Quotings::of(Quote::by_content);
    if (is_quoted) readable = readable.without(Quoting::none).without(Quoting::escaped);
    if (text.find_first_of("\"\\") < text.size())
      readable = readable & Quotings{Quoting::none, Quoting::doubled};
    if (!(readable & header_.get_quoting(batch.location.scan).live).empty()) return;
    throw Error(
        fmt::format("{}: the file's quoting cannot hold its partition's text {} as a cell; use "
                    "--output-dir, which keeps the partition directories",
                    batch.source_file->name, quote(text)));
  }

  static void write_cell(const Dialect& dialect, Bytes text, ByteBuffer& out) {
    const bool has_escapes = has(dialect.quoting, kEscapes);
    const auto is_special = [&](uint8_t byte) {
      return dialect.ends_cell(byte) || byte == '"' || (has_escapes && byte == '\\');
    };
    if (std::ranges::none_of(text, is_special)) return out.append(text);
    const bool is_quoted = !has_escapes || has(dialect.quoting, kQuotes);
    const bool has_backslash_escapes = !is_quoted || has(dialect.quoting, kEscapesWithin);
    if (is_quoted) out.push_back('"');
    for (const uint8_t byte : text) {
      if (is_quoted ? byte == '"' || (has_backslash_escapes && byte == '\\') : is_special(byte))
        out.push_back(has_backslash_escapes ? '\\' : '"');
      out.push_back(byte);
    }
    if (is_quoted) out.push_back('"');
  }

  void write_key_cells(const Dialect& dialect, Bytes record,
                       const std::function<Bytes(size_t)>& get_partition_text,
                       ByteBuffer& out) const {
    RowReader rows(dialect, scan_options_.instruction_set, record);
    const std::span<const Bytes> cells = rows.next(header_.max_cells()).cells;
    const std::vector<uint32_t>& permutation = header_.permutation;
    std::vector<size_t> columns = header_.key_columns;
    if (columns.empty()) {
      std::vector<size_t> remaining;
      const bool is_filled =
          !permutation.empty() || (header_.shape.has_header && !header_.partition_columns.empty());
      const size_t min_count = is_filled ? header_.count_compared_columns()
                               : header_.partition_columns.empty() ? 1
                                                                   : 0;
      for (size_t i = 0; i < cells.size() || remaining.size() < min_count; ++i) {
        if (!header_.is_excepted(i)) remaining.push_back(i);
      }
      if (is_filled && !header_.partition_columns.empty()) remaining.resize(min_count);
      remaining.append_range(header_.partition_columns);
      columns.resize(remaining.size());
      for (size_t i = 0; i < columns.size(); ++i)
        columns[i < permutation.size() ? permutation[i] : i] = remaining[i];
    }
    for (const size_t column : columns) {
      if (column < cells.size()) out.append(cells[column]);
      if (column >= kFirstPartitionColumn)
        write_cell(dialect, get_partition_text(column - kFirstPartitionColumn), out);
      out.push_back(dialect.delimiter);
    }
    out.data()[out.size() - 1] = dialect.terminator;
  }

  const ScanOptions& scan_options_;
  const CsvHeader& header_;
};

}  // namespace

std::unique_ptr<RecordFormatter> make_csv_formatter(const ScanOptions& scan_options,
                                                    const CsvHeader& header) {
  return std::make_unique<CsvFormatter>(scan_options, header);
}

}  // namespace keysieve
