// A batch's records as an output receives them. An output that merges Hive partition directories
// gives each record its partition values, which would otherwise be lost.
#pragma once

#include "host/formats/text/syntax.h"

namespace keysieve {

class OutputRecords {
 public:
  OutputRecords(TextBatch& batch, bool adds_partition_columns)
      : batch_(batch),
        formatter_(*batch.source_file->syntax->formatter),
        spans_(batch.get_spans()) {
    if (adds_partition_columns && batch.record_count > 0)
      formatted_values_ = formatter_.format_partition_values(batch);
  }

  bool are_unchanged() const { return formatted_values_.empty(); }

  // The record is padded, and valid until the next call.
  Bytes operator[](size_t index) const {
    if (are_unchanged()) [[likely]]
      return spans_[index];
    ByteBuffer& record = batch_.scratch<Buffers>().record;
    record.clear();
    formatter_.add_partition_values(batch_, formatted_values_, spans_[index], record);
    return record.bytes();
  }

 private:
  struct Buffers {
    ByteBuffer record;
  };

  TextBatch& batch_;
  const RecordFormatter& formatter_;
  RecordSpans spans_;
  std::vector<std::string> formatted_values_;
};

}  // namespace keysieve
