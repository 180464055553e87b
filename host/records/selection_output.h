// A job's output, and the file for the records that it removes if one is wanted.
#pragma once

#include "host/records/record_input.h"

namespace keysieve {

// The file or the directory.
std::string get_path(const Output& output);

// Throws UsageError if the file of `option` would meet another output, which may be standard
// output.
void validate_separate_output(std::string_view option, const std::string& path,
                              std::string_view other_name, const std::string& other_path);

class SelectionOutput {
 public:
  // Throws UsageError if the two would meet.
  static void check(const Output& output, const std::string& dropped);
  static bool compresses(const Output& output, const std::string& dropped, const Sources& sources);

  SelectionOutput(const Output& output, const std::string& dropped, RecordInput& input,
                  const RecordWriter::Style& style,
                  Durability durability = Durability::sync_on_replace);

  bool is_irreversible() const {
    return kept_->is_irreversible() || (dropped_ && dropped_->is_irreversible());
  }

  // Each batch makes the first call, or else the second and one of kept()'s. The selection flags
  // are kYes or kNo for each record.
  void write(Batch& batch, SelectionMask selection_mask, SelectionFlag kept = kYes);
  void write_dropped(Batch& batch, SelectionMask selection_mask, SelectionFlag kept = kYes);
  RecordWriter& kept() { return *kept_; }

  void prepare();
  void commit();

 private:
  Durability durability_;
  std::unique_ptr<RecordWriter> kept_;
  std::unique_ptr<RecordWriter> dropped_;
};

}  // namespace keysieve
