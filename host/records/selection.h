// What is written of a record, given its key's result.
#pragma once

#include "host/records/selection_output.h"

namespace keysieve {

struct Selection {
  SelectionFlag selected_flag = kYes;
  SelectionFlag missing_key_flag = kYes;  // the selection flag of a record that has no key
  // As in DedupOptions.
  bool mark = false;
  bool counts = false;
  bool groups = false;
  uint64_t min_count = 1;

  // Whether the results are values, and not selection flags.
  bool needs_numbers() const { return counts || groups || min_count > 1; }
  // The column or member that the output gains, if any.
  std::string added_column_name() const;
  RecordWriter::Style style(bool closed_pipe_fails = false,
                            const OutputPermissions& permissions = {}) const;
  void write(Batch& batch, Results results, SelectionOutput& output) const;
};

}  // namespace keysieve
