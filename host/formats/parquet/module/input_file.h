// A Parquet file whose footer has been read.
#pragma once

#include <arrow/record_batch.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include "host/formats/arrow/arrow_owner.h"
#include "host/formats/parquet/module/access.h"
#include "host/formats/parquet/module/generated_column.h"

namespace keysieve {

class InputFile final : public ParquetFile {
 public:
  InputFile(ParquetModule::ReadAt read_at, uint64_t bytes, const GeneratedColumns& generated);

  const ArrowSchema& schema() const override { return schema_; }
  std::vector<ColumnType> column_types() const override;
  std::vector<RowGroup> groups() const override;
  void read(size_t group, std::span<const FieldPath> paths, Memory& memory,
            const Callback& visit) const override;
  std::unique_ptr<const ParquetLayout> layout(const LayoutOptions& options) const override;
  std::vector<std::unique_ptr<EncodedGroup>> copy(size_t group, const ParquetLayout& layout,
                                                  const RowSelection& row_selection,
                                                  Memory& memory) const override;

  const parquet::FileMetaData& metadata() const { return *metadata_; }
  const parquet::arrow::SchemaManifest& get_manifest() const { return manifest_; }
  const FileMetadata& get_file_metadata() const { return file_metadata_; }
  std::span<const GeneratedColumn> get_generated_columns() const { return generated_; }
  int64_t get_first_row(size_t group) const { return first_rows_[group]; }
  std::shared_ptr<arrow::DataType> get_type(const FieldPath& path) const;
  // As read(), within a guard.
  void read_batches(int group, std::span<const FieldPath> paths, Access& access,
                    const std::function<void(const arrow::RecordBatch&)>& visit) const;

 private:
  void read_manifest();
  void add_generated_columns(const GeneratedColumns& generated);
  // Null for a stored column.
  const GeneratedColumn* find_generated_column(const FieldPath& path) const;
  const parquet::arrow::SchemaField& field_at(const FieldPath& path) const;
  std::unique_ptr<parquet::ParquetFileReader> open(Access& access) const;

  ParquetModule::ReadAt read_at_;
  uint64_t bytes_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  parquet::arrow::SchemaManifest manifest_;
  FileMetadata file_metadata_;
  std::vector<GeneratedColumn> generated_;
  std::vector<int64_t> first_rows_{0};  // of each row group, and one more
  Owned<ArrowSchema> schema_;
};

}  // namespace keysieve
