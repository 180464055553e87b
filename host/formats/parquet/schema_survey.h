// Compares the schemas of a dataset's Parquet files, before any row is read.
#pragma once

#include <map>

#include "host/formats/parquet/parquet_module.h"
#include "keysieve/options.h"

namespace keysieve {

class SchemaSurvey {
 public:
  // For each file, in order. Throws Error if it lacks a field of the key, or if metadata gives that
  // another meaning than in an earlier file.
  void add(size_t file, const std::string& file_name, const ParquetFile& parquet,
           const Input& input);
  // Throws Error if a field of the key has another meaning in `other`.
  void validate_key_meanings(const SchemaSurvey& other) const;

  // The best type for the key, where it meets no other input's.
  std::optional<KeyType> get_key_type() const { return key_type_; }
  std::optional<size_t> get_first_file() const { return first_file_; }
  // The first difference that keeps the files from sharing an output, or an empty string.
  const std::string& get_difference() const { return difference_; }
  // The columns that some file holds in another way than the first.
  const std::set<size_t>& get_varied_columns() const { return varied_columns_; }

 private:
  struct KeyMeaning {
    std::string file_name;
    std::string column_name;
    std::string meaning;
  };

  static void validate_same_meaning(const KeyMeaning& earlier, const KeyMeaning& later);
  void add_key(const std::string& file_name, const ArrowSchema& schema,
               const std::vector<ColumnType>& types, const Input& input);

  std::optional<KeyType> key_type_;
  std::map<std::string, KeyMeaning>
      key_meanings_;  // by the position in --key, or else the column's name
  std::optional<size_t> first_file_;
  std::string first_file_name_;
  std::vector<ColumnType> first_types_;
  std::set<size_t> varied_columns_;
  std::string difference_;
};

}  // namespace keysieve
