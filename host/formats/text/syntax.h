// What the top of one input file has shown about how to read and write its records.
#pragma once

#include "host/formats/csv/csv_header.h"
#include "host/formats/csv/csv_styles.h"
#include "host/formats/text/key_finder.h"
#include "host/formats/text/record_ends.h"
#include "host/formats/text/record_formatter.h"

namespace keysieve {

struct Syntax {
  std::unique_ptr<const RecordEnds> ends;
  std::unique_ptr<const KeyFinder> keys;
  std::unique_ptr<const RecordFormatter> formatter;
  std::unique_ptr<const CsvHeader> table{};  // which the three refer to

  std::optional<uint8_t> terminator() const { return ends->terminator(); }
  // Whether one can serve for both of an input's files.
  bool is_same(const Syntax& other) const {
    return terminator() == other.terminator() && (!table || *table == *other.table);
  }
  // Of a table that is not empty, as far as this place.
  std::optional<CsvStyle> style(const BatchLocation& location) const {
    if (!table || table->shape.columns == 0) return std::nullopt;
    return CsvStyle{table->delimiter(), table->get_quoting(location.scan)};
  }
};

// Consumes what stands before the first record.
std::shared_ptr<const Syntax> read_syntax(const ScanOptions& scan_options, FilePrefix& prefix);

Syntax read_line_syntax(const ScanOptions& scan_options, FilePrefix& prefix);
Syntax read_json_syntax(const ScanOptions& scan_options, FilePrefix& prefix);
Syntax make_binary_syntax(const ScanOptions& scan_options);

std::unique_ptr<RecordEnds> make_csv_record_ends(const ScanOptions& scan_options,
                                                 const CsvHeader& header);
std::unique_ptr<KeyFinder> make_csv_key_finder(const ScanOptions& scan_options,
                                               const CsvHeader& header);
std::unique_ptr<RecordFormatter> make_csv_formatter(const ScanOptions& scan_options,
                                                    const CsvHeader& header);

}  // namespace keysieve
