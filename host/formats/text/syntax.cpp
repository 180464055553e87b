#include "host/formats/text/syntax.h"

namespace keysieve {
namespace {

Syntax read_table_syntax(const ScanOptions& scan_options, FilePrefix& prefix) {
  auto header = std::make_unique<const CsvHeader>(read_csv_header(scan_options, prefix));
  return {make_csv_record_ends(scan_options, *header), make_csv_key_finder(scan_options, *header),
          make_csv_formatter(scan_options, *header), std::move(header)};
}

Syntax syntax_by_format(const ScanOptions& scan_options, FilePrefix& prefix) {
  switch (scan_options.input.format) {
    case Format::csv:
    case Format::tsv:
      return read_table_syntax(scan_options, prefix);
    case Format::jsonl:
      return read_json_syntax(scan_options, prefix);
    case Format::binary:
      return make_binary_syntax(scan_options);
    default:
      return read_line_syntax(scan_options, prefix);
  }
}

}  // namespace

std::shared_ptr<const Syntax> read_syntax(const ScanOptions& scan_options, FilePrefix& prefix) {
  return std::make_shared<const Syntax>(syntax_by_format(scan_options, prefix));
}

}  // namespace keysieve
