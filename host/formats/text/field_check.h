// A misspelt field would be missing from every record, and so make different records equal.
#pragma once

#include <atomic>

#include "host/records/file_part.h"
#include "host/records/scan_options.h"

namespace keysieve {

class FieldCheck {
 public:
  explicit FieldCheck(const ScanOptions& scan_options) : scan_options_(scan_options) {}

  // For each part, in order. Throws at the end of a file that has none of the key's fields, and at
  // the end of an input that lacks any field that the job names.
  void add(const FilePart& part, const std::string& file_name, bool ends_input);
  // These two are about the fields of --key or --except.
  bool has_seen_all_fields() const { return missing().empty(); }
  // Those that no record has had so far, for a message.
  std::string missing() const { return names_outside(met_); }

 private:
  std::string names_outside(uint64_t fields) const;

  const ScanOptions& scan_options_;
  bool has_records_ = false;
  std::atomic<uint64_t> met_{0};
  uint64_t met_in_file_ = 0;
  bool file_has_records_ = false;
};

}  // namespace keysieve
