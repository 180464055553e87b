// How the records of one input file are written with a value added, or cut down to their keys.
#pragma once

#include "host/formats/text/text_batch.h"
#include "host/records/value_kind.h"

namespace keysieve {

class RecordFormatter {
 public:
  virtual ~RecordFormatter() = default;

  // The row to write before the records, with a column added if one is named.
  virtual std::string header(std::string_view /*added_name*/,
                             bool /*adds_partition_columns*/) const {
    return "";
  }
  // Equal for files whose records may share an output.
  virtual std::string layout() const { return ""; }
  // The value and the record are padded.
  virtual void add_value(std::string_view /*name*/, ValueKind /*kind*/, Bytes value, Bytes record,
                         ByteBuffer& out) const {
    uint8_t* end = copy_padded(value, out.ensure_capacity(value.size() + 1 + record.size()));
    *end++ = separator_;
    out.set_end(copy_padded(record, end));
  }

  // Returns the text that add_partition_values() inserts, for each partition column that the
  // batch's records may lack.
  virtual std::vector<std::string> format_partition_values(const TextBatch& /*batch*/) const {
    return {};
  }
  virtual void add_partition_values(const TextBatch& /*batch*/,
                                    std::span<const std::string> /*formatted_values*/, Bytes record,
                                    ByteBuffer& out) const {
    out.append(record);
  }

  // The header and a record cut down to the key, as it is spelled there.
  virtual std::string key_header(std::string_view /*added_name*/) const { return ""; }
  virtual void write_key(TextBatch& batch, Bytes record, ByteBuffer& out) const = 0;

 protected:
  explicit RecordFormatter(uint8_t separator = '\t') : separator_(separator) {}

 private:
  uint8_t separator_;  // goes after an added value
};

}  // namespace keysieve
