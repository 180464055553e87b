// Checks the rows of a CSV or TSV file, and finds their keys and other values.
#include <fmt/format.h>

#include "host/formats/csv/csv_key_builder.h"
#include "host/keys/unicode.h"
#include "host/records/field_values.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

class CsvKeyFinder final : public KeyFinder {
 public:
  CsvKeyFinder(const ScanOptions& scan_options, const CsvHeader& header)
      : scan_options_(scan_options), header_(header) {}

  void find(TextBatch& batch) const override {
    auto& bounds = batch.scratch<RecordBounds>();
    uint32_t* begins = bounds.begins.reserve(batch.max_lines);
    uint32_t* ends = bounds.ends.reserve(batch.max_lines);
    batch.spans = {batch.bytes.data(), begins, ends};
    const Dialect dialect = header_.get_dialect(batch.location.scan);
    CsvKeyBuilder keys(scan_options_, header_, dialect.quoting, batch);
    RowReader rows(dialect, scan_options_.instruction_set, batch.bytes,
                   header_.shape.has_header ? header_.shape.columns : SIZE_MAX);
    const bool always_check = header_.may_be_title || dialect.terminator == '\r';
    std::optional<FieldValues> values;
    if (scan_options_.reads_values) values.emplace(scan_options_, batch, batch.max_lines);
    const size_t max_cells = header_.max_cells();
    size_t widest = 0;
    while (!rows.at_end()) {
      const size_t begin = rows.position();
      const Row& row = rows.next(max_cells);
      if (row.width == 0) continue;
      if (row.is_wrong() || row.width > kMaxColumns || always_check) [[unlikely]]
        check(dialect, row, begin, batch.bytes.subspan(begin, rows.position() - begin));
      widest = std::max(widest, row.width);
      *begins++ = static_cast<uint32_t>(begin);
      *ends++ = static_cast<uint32_t>(rows.position());
      keys.add(row.cells);
      for (size_t i = 0; values && i < header_.value_columns.size(); ++i)
        values->add(i, keys.get_field(row.cells, header_.value_columns[i]),
                    header_.delimiter() == ';', begin);
    }
    batch.seen_field_mask = fields_within(widest);
    batch.line_count = rows.lines();
    keys.finish();
    if (batch.long_record.size() > 0) bounds.decoded.release();
  }

 private:
  // The named fields that rows of this width have. A header has them all.
  uint64_t fields_within(size_t width) const {
    uint64_t met = 0;
    size_t bit = 0;
    const auto note = [&](const KeyField& field) {
      met |= uint64_t{header_.shape.has_header || field.number <= width} << bit++;
    };
    std::ranges::for_each(scan_options_.named_fields(), note);
    std::ranges::for_each(scan_options_.value_fields, note, &ValueField::field);
    return met;
  }

  void check(const Dialect& dialect, const Row& row, size_t offset, Bytes spelled) const {
    const auto reject_if = [&](std::string_view problem) {
      if (!problem.empty()) throw RecordError(offset, std::string(problem));
    };
    reject_if(describe_parse_error(row.parse_error, header_.shape.option));
    if (row.width > kMaxColumns) reject_if(kTooManyCells);
    InRow state = InRow::at_start;
    if (dialect.terminator == '\r' && to_text(spelled).find('\n') < spelled.size() &&
        Dialect{dialect.delimiter, '\n', dialect.quoting}.scan(spelled, state).end > 0) {
      reject_if(kMixedLineEnds);
    }
    // With no --key to look for, only the rows' width shows that a title was taken for the header.
    if (header_.may_be_title &&
        !std::all_of(row.cells.begin() + 1, row.cells.end(), is_blank_cell)) {
      reject_if(fmt::format(
          "the row has {} cells, but the only column found is {}. If that is a title above the "
          "header, skip it with --skip; if each line is one value, use --format lines",
          row.width,
          quote(header_.layout.substr(0, header_.layout.find(header_.delimiter())), 60)));
    }
    if (row.has_extra_cells) reject_if(describe_overfull(row, spelled));
  }

  std::string describe_overfull(const Row& row, Bytes spelled) const {
    std::string advice;
    const auto advise = [&](bool condition, std::string_view text) {
      if (condition) advice += fmt::format("{}; ", text);
    };
    advise(!is_utf8(spelled), "it is not UTF-8, so name its encoding with --encoding");
    advise(to_text(spelled).find_first_of("\"\\") < spelled.size(),
           "name its quoting with --quote double, backslash or none");
    return fmt::format(
        "the row has {} cells, and the header {}: {}correct the row, or name another --delimiter; "
        "skip a title with --skip; if rows are meant to be longer, as with R's row names, use "
        "--skip 1 --no-header and give the key by number",
        row.width, header_.shape.columns, advice);
  }

  const ScanOptions& scan_options_;
  const CsvHeader& header_;
};

}  // namespace

std::unique_ptr<KeyFinder> make_csv_key_finder(const ScanOptions& scan_options,
                                               const CsvHeader& header) {
  return std::make_unique<CsvKeyFinder>(scan_options, header);
}

}  // namespace keysieve
