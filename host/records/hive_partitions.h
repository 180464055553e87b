// Directories named `name=value`, which Hive, Spark and pyarrow read as columns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/runtime/bytes.h"

namespace keysieve {

struct PartitionColumn {
  std::string name;
  bool is_integer = true;  // every value is a 64-bit integer in its shortest form
};

// A file's value of each of a dataset's partition columns.
class PartitionValues {
 public:
  PartitionValues() = default;
  // A column that `relative_path` lacks is null.
  PartitionValues(std::span<const PartitionColumn> columns, std::string_view relative_path);

  size_t size() const { return values_.size(); }
  bool is_null(size_t column) const { return !values_[column]; }
  // Padded, and empty for a null.
  Bytes get_text(size_t column) const {
    return to_bytes(text_).subspan(values_[column].value_or(Range{}).offset,
                                   values_[column].value_or(Range{}).size);
  }

 private:
  struct Range {
    uint32_t offset;
    uint32_t size;
  };

  std::string text_;
  std::vector<std::optional<Range>> values_;
};

bool is_partition_directory(std::string_view name);

// Adds the columns of a file's directories to those of earlier files. Throws Error if it has one
// twice.
void add_partition_columns(std::string_view relative_path, std::vector<PartitionColumn>& columns);

// Returns bytes that sort like `path`, except that partition directories sort by value: null first,
// then dates, then numbers, then other text.
std::string make_path_sort_key(std::string_view path);

}  // namespace keysieve
