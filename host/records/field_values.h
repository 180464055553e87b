// The values that a scan reads besides the keys: a batch's scores and ids.
#pragma once

#include "host/engine/batch.h"
#include "host/records/id_store.h"
#include "host/records/scan_options.h"

namespace keysieve {

// For each batch that is parsed.
void clear_field_values(Batch& batch);

class FieldValues {
 public:
  FieldValues(const ScanOptions& scan_options, Batch& batch, size_t max_records);

  // For each record, which is at `offset`, and each of ScanOptions::value_fields in order. The text
  // is decoded, and empty if it is missing.
  void add(size_t field_index, Bytes text, bool allows_decimal_comma, size_t offset) {
    if (field_index == scan_options_.scores.size()) return add_id(text, offset);
    scores_.add(scan_options_.scores[field_index], field_index, text, allows_decimal_comma, offset);
  }

 private:
  void add_id(Bytes text, size_t offset);

  const ScanOptions& scan_options_;
  Scores& scores_;
  BatchIds& ids_;
};

// Once the batch has its keys.
void set_key_scores(const ScanOptions& scan_options, Batch& batch);

}  // namespace keysieve
