// The top of a CSV or TSV file: its dialect, its header, and which columns hold the key.
#pragma once

#include <ranges>
#include "host/formats/csv/quoting_choice.h"
#include "host/formats/csv/row_reader.h"
#include "host/formats/csv/row_scanner.h"
#include "host/formats/text/file_prefix.h"
#include "host/records/scan_options.h"

namespace keysieve {

// A column index from this one on stands for a partition column of the dataset.
inline constexpr size_t kFirstPartitionColumn = size_t{1} << 32;

struct CsvHeader {
  CsvShape shape;
  QuotingState quoting;
  std::string row;     // as spelled, with its line end; empty if there is none
  std::string layout;  // its names, trimmed and in lower case
  bool may_be_title = false;
  bool uses_crlf = false;  // in its first row
  std::vector<size_t> key_columns;
  std::vector<size_t> excepted_columns;  // in rising order
  std::vector<size_t> value_columns;     // see ScanOptions::value_fields
  // The indexes of the dataset's partition columns that the header lacks.
  std::vector<size_t> missing_partition_indexes;
  // With no --key, the partition columns that follow a row's own cells in the key.
  std::vector<size_t> partition_columns;
  // With no --key, each remaining column's place in the key. Empty if that is its own.
  std::vector<uint32_t> permutation;

  char delimiter() const { return static_cast<char>(shape.delimiter); }
  QuotingState get_quoting(const ScanState& state) const {
    return state.quoting.live.empty() ? quoting : state.quoting;
  }
  Dialect get_dialect(const ScanState& state) const {
    return shape.dialect(get_quoting(state).live.simplest());
  }
  // Those of a row that the job looks at.
  size_t max_cells() const {
    if (key_columns.empty()) return kMaxColumns;
    const auto get_own_column = [](size_t column) {
      return column < kFirstPartitionColumn ? column : 0;
    };
    size_t last_column = std::ranges::max(key_columns | std::views::transform(get_own_column));
    for (const size_t column : value_columns)
      last_column = std::max(last_column, get_own_column(column));
    return std::min(last_column, kMaxColumns) + 1;
  }
  // The first row's columns that --except leaves.
  size_t count_compared_columns() const {
    return shape.columns -
           static_cast<size_t>(std::ranges::lower_bound(excepted_columns, shape.columns) -
                               excepted_columns.begin());
  }
  bool is_excepted(size_t column) const {
    return std::ranges::binary_search(excepted_columns, column);
  }
  bool operator==(const CsvHeader&) const = default;
};

// Consumes skipped lines and the header.
CsvHeader read_csv_header(const ScanOptions& scan_options, FilePrefix& prefix);

}  // namespace keysieve
