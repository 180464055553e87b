// Gives a JSON record's key and value fields the values that the parser alone does not find: those
// behind `*` or a negative index, and those of partition directories.
#pragma once

#include "host/records/scan_options.h"

namespace keysieve {

class JsonSelection {
 public:
  explicit JsonSelection(const ScanOptions& scan_options);

  // For JsonFields: each field's path before its first `*` or negative index.
  std::vector<std::string> get_parser_paths() const;

  // Takes the values that JsonFields found in `record`, and returns those of the fields, as padded
  // JSON text. They last until the next call.
  std::span<const Bytes> select(std::span<const Bytes> found, Bytes record,
                                const PartitionValues& partition) {
    return is_trivial_ ? found : select_all(found, record, partition);
  }

 private:
  struct Field {
    std::string prefix;
    std::string suffix;
    std::optional<size_t> partition_column;
  };

  std::span<const Bytes> select_all(std::span<const Bytes> found, Bytes record,
                                    const PartitionValues& partition);

  const ScanOptions& scan_options_;
  std::vector<Field> fields_;
  bool is_trivial_ = true;
  std::vector<ByteBuffer> buffers_;
  ByteBuffer decoded_;
  std::vector<Bytes> values_;
};

void append_partition_value(const PartitionColumn& column, const PartitionValues& values,
                            size_t index, ByteBuffer& out);

}  // namespace keysieve
