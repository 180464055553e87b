// The evidence of a job: which record has matched which.
#pragma once

#include <functional>

#include "host/runtime/bytes.h"

namespace keysieve {

struct Match {
  uint64_t record;        // of the probe side, from 0
  bool is_in_build_side;  // the other record is one of B or of a saved index
  uint64_t other_record;
  double similarity = 1;
  Bytes shared_text{};  // for n-grams
};

// Gets the matches one at a time, in the order of their records, once all input has been read.
using OnMatch = std::function<void(const Match&)>;

struct RecordLocation {
  std::string_view path;
  uint64_t row;  // from 1
};

}  // namespace keysieve
