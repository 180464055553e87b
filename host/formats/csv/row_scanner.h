// Finds where a table's rows end, and chooses its quoting on the way.
#pragma once

#include "host/formats/csv/quoting_choice.h"

namespace keysieve {

// Where a scan of a file has got to. It starts as {}.
struct ScanState {
  InRow in_row = InRow::at_start;
  QuotingState quoting;  // nothing is live before the first choice
  // The scan has stopped in a row, and goes on only if it is given that row from its start.
  bool waits = false;
  QuotingChoice::Outcome outcome = QuotingChoice::Outcome::chosen;
  Quoting other = Quoting::none;
  uint8_t part_of_key = 0;  // the bytes so far, in binary input

  // The same knowledge, at the start of a record.
  ScanState restarted() const { return {.quoting = quoting}; }
  bool operator==(const ScanState&) const = default;
};

// The end of the last row that ends in the text and whose reading is settled, or zero. `state` has
// live quotings.
size_t last_row_end(const CsvShape& shape, Bytes text, ScanState& state, bool at_end);

}  // namespace keysieve
