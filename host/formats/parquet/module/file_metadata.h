// The JSON that pandas, GeoParquet and Hugging Face keep in a file's key-value metadata.
#pragma once

#include <arrow/util/key_value_metadata.h>

#include <map>
#include <optional>
#include <span>

namespace keysieve {

// A pandas RangeIndex, which has no column.
struct RangeIndex {
  std::string column_name;  // that pandas would give it
  bool is_default;          // unnamed, from 0, in steps of 1
  int64_t start;
  int64_t step;
};

class FileMetadata {
 public:
  FileMetadata() = default;
  FileMetadata(const arrow::KeyValueMetadata* metadata, std::span<const std::string> column_names,
               int64_t row_count);

  // Nothing if there is none, or if its length is not the file's, as pandas then ignores it.
  const std::optional<RangeIndex>& get_range_index() const { return range_index_; }
  // What the metadata says that a column's values mean. Empty if nothing.
  std::string get_meaning(const std::string& column_name) const;
  // A geometry column's bounding box and types, which hold for this file only.
  std::string get_extent(const std::string& column_name) const;

  // Returns the value that `key` has in an output. That gains `generated_columns`, and has other
  // files' rows too if `has_other_extents`.
  std::string revise_value(const std::string& key, const std::string& value,
                           std::span<const std::string> generated_columns,
                           bool has_other_extents) const;

 private:
  std::optional<RangeIndex> range_index_;
  std::map<std::string, std::string> meanings_;
  std::map<std::string, std::string> extents_;
};

}  // namespace keysieve
