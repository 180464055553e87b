// Reads a table's first row, and with it chooses the delimiter and what it can of the quoting.
#pragma once

#include "host/formats/csv/quoting_choice.h"
#include "host/formats/text/file_prefix.h"
#include "host/records/key_columns.h"

namespace keysieve {

struct FirstRow {
  CsvShape shape;
  QuotingState quoting;
  std::string text;  // as spelled, with a line end
  Names cells;
  std::string problem;  // if it is no row with this delimiter
};

// Consumes nothing. The file has a line that is not blank next.
FirstRow read_first_row(FilePrefix& prefix, CsvShape shape, std::string_view delimiters,
                        const std::vector<KeyField>& key);

}  // namespace keysieve
