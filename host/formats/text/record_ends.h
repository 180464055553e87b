// Where the records of one input file end.
#pragma once

#include "host/formats/csv/row_scanner.h"
#include "host/records/record_error.h"

namespace keysieve {

// This one finds the ends of lines.
class RecordEnds {
 public:
  explicit RecordEnds(std::optional<uint8_t> terminator) : terminator_(terminator) {}
  virtual ~RecordEnds() = default;

  // Nothing for records of a fixed width.
  std::optional<uint8_t> terminator() const { return terminator_; }
  // The end of the last record that ends in `text`, or zero. `at_end` if the file has no more.
  virtual size_t last_end(Bytes text, ScanState& /*state*/, bool /*at_end*/) const {
    const void* last = text.empty() ? nullptr : memrchr(text.data(), *terminator_, text.size());
    return last == nullptr
               ? 0
               : static_cast<size_t>(static_cast<const uint8_t*>(last) - text.data()) + 1;
  }
  // Throws RecordError if a record that has got this far can't be right.
  virtual void check_unfinished(Bytes /*record*/, const ScanState& /*state*/,
                                bool /*at_end*/) const {}

 private:
  std::optional<uint8_t> terminator_;
};

}  // namespace keysieve
