// What a scan has found in a file, or in a part of one. It is all that the checks across an
// input's files need, so they can be made when others have read them.
#pragma once

#include "host/records/scores.h"

namespace keysieve {

struct FilePart {
  uint64_t file = 0;
  uint64_t records = 0;
  uint64_t keys = 0;
  uint64_t lines = 0;            // or rows
  uint64_t seen_field_mask = 0;  // see ScanOptions::named_fields
  bool ends_file = false;
  std::optional<std::pair<char, uint16_t>> csv_style{};  // at the end of the file
  FirstScoreOccurrences scores{};  // each offset is the number of a line, as if no part came before
};

}  // namespace keysieve
