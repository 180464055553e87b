// Parquet files as a job's input. Every footer is read first, so the plan knows the row groups.
#pragma once

#include "host/formats/parquet/parquet_module.h"
#include "host/formats/parquet/schema_survey.h"
#include "host/records/dataset.h"

namespace keysieve {

class ParquetDataset final : public Dataset {
 public:
  // A batch. A file that has no rows has one with none.
  struct Group {
    uint32_t file;
    uint32_t index;
    uint64_t rows;
    uint64_t bytes_so_far;
    uint64_t first_row;  // among all the files'
  };

  ParquetDataset(Sources sources, const Resources& resources);

  void add_costs(InputCosts& costs) const override;
  KeyType get_native_key_type() const override {
    return schemas_.get_key_type().value_or(input.settings.type);
  }
  void validate_comparable(const Dataset& other) const override;
  std::vector<uint64_t> cuts(size_t file, uint64_t chunks) const override;
  std::unique_ptr<RecordInput> open_record_input(Engine& engine,
                                                 std::string added_column_name) const override;

  const std::vector<Group>& groups() const { return groups_; }
  uint64_t rows() const { return rows_; }
  uint64_t get_max_group_memory() const { return max_group_memory_; }
  std::string name_of(size_t file) const;
  // Null for an empty file that is no Parquet by its name, such as Spark's _SUCCESS.
  std::unique_ptr<const ParquetFile> open(size_t file) const;
  void check_unchanged() const;

  // For one output of all the files, which is like the first. Throws if another's schema is unlike
  // it, or if footers like theirs, in so many outputs, would not fit the bytes.
  std::unique_ptr<const ParquetLayout> shared_layout(const AddedColumn& added, size_t outputs,
                                                     size_t spare_bytes) const;

 private:
  void spool(size_t file, const Resources& resources);
  void survey(size_t file);
  // Returns their bytes.
  uint64_t list_groups(size_t file, const ParquetFile& parquet);
  void add_schema(size_t file, const ParquetFile& parquet);
  std::shared_ptr<const File> open_bytes(size_t file) const;
  uint64_t footer_bytes(const File& file, size_t index) const;

  std::map<size_t, std::shared_ptr<const File>> spools_;
  std::vector<Group> groups_;
  uint64_t rows_ = 0;
  uint64_t memory_;
  uint64_t all_footers_ = 0;  // the memory that they take
  uint64_t largest_footer_ = 0;
  uint64_t max_group_memory_ = 0;
  SchemaSurvey schemas_;
};

}  // namespace keysieve
