#include "host/formats/parquet/module/parquet_table_writer.h"

#include <parquet/stream_writer.h>

#include "host/formats/parquet/module/access.h"

namespace keysieve {
namespace {

class SinkStream final : public arrow::io::OutputStream {
 public:
  SinkStream(Access& access, TableWriter::Sink sink) : access_(access), sink_(std::move(sink)) {}

  arrow::Status Write(const void* data, int64_t size) override {
    position_ += size;
    return access_.answer([&] {
      if (sink_) sink_({static_cast<const uint8_t*>(data), static_cast<size_t>(size)});
    });
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  // Later bytes are dropped.
  arrow::Status Close() override {
    sink_ = nullptr;
    return arrow::Status::OK();
  }
  bool closed() const override { return !sink_; }

 private:
  Access& access_;
  TableWriter::Sink sink_;
  int64_t position_ = 0;
};

parquet::schema::NodePtr make_column_node(const TableColumn& column) {
  const auto [physical, converted] =
      column.type == TableColumn::Type::text
          ? std::pair(parquet::Type::BYTE_ARRAY, parquet::ConvertedType::UTF8)
      : column.type == TableColumn::Type::integer
          ? std::pair(parquet::Type::INT64, parquet::ConvertedType::INT_64)
          : std::pair(parquet::Type::DOUBLE, parquet::ConvertedType::NONE);
  return parquet::schema::PrimitiveNode::Make(std::string(column.name),
                                              parquet::Repetition::OPTIONAL, physical, converted);
}

class ParquetTableWriter final : public TableWriter {
 public:
  ParquetTableWriter(std::span<const TableColumn> columns, size_t group_bytes, Sink sink)
      : group_bytes_(group_bytes), stream_(std::make_shared<SinkStream>(access_, std::move(sink))) {
    access_.guard([&] {
      parquet::schema::NodeVector fields;
      for (const TableColumn& column : columns) fields.push_back(make_column_node(column));
      const auto root =
          parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, fields);
      auto file = parquet::ParquetFileWriter::Open(
          stream_, std::static_pointer_cast<parquet::schema::GroupNode>(root),
          parquet::WriterProperties::Builder()
              .memory_pool(&access_)
              ->compression(arrow::Compression::SNAPPY)
              ->data_pagesize(64 * kKiB)
              ->dictionary_pagesize_limit(64 * kKiB)
              ->build());
      file_ = file.get();
      rows_ = parquet::StreamWriter(std::move(file));
      rows_.SetMaxRowGroupSize(0);
    });
  }
  ParquetTableWriter(const ParquetTableWriter&) = delete;
  ParquetTableWriter& operator=(const ParquetTableWriter&) = delete;
  // The library would give an unfinished file a footer.
  ~ParquetTableWriter() override { std::ignore = stream_->Close(); }

  void write_row(std::span<const TableValue> values) override {
    access_.guard([&] {
      if (bytes_in_group_ >= group_bytes_) {
        rows_.EndRowGroup();
        bytes_in_group_ = 0;
      }
      for (const TableValue& value : values)
        std::visit([this](auto cell) { write_cell(cell); }, value);
      rows_.EndRow();
    });
  }

  void finish() override {
    access_.guard([&] { file_->Close(); });
  }

 private:
  void write_cell(std::monostate /*null*/) { rows_.SkipColumns(1); }
  template <class Value>
  void write_cell(Value value) {
    rows_ << value;
    bytes_in_group_ += sizeof(int64_t);
    if constexpr (std::is_same_v<Value, std::string_view>) bytes_in_group_ += value.size();
  }

  size_t group_bytes_;
  size_t bytes_in_group_ = 0;
  Access access_{*std::pmr::new_delete_resource()};
  std::shared_ptr<SinkStream> stream_;
  parquet::ParquetFileWriter* file_ = nullptr;  // which `rows_` owns
  parquet::StreamWriter rows_;
};

}  // namespace

std::unique_ptr<TableWriter> make_parquet_table_writer(std::span<const TableColumn> columns,
                                                       size_t group_bytes, TableWriter::Sink sink) {
  return std::make_unique<ParquetTableWriter>(columns, group_bytes, std::move(sink));
}

}  // namespace keysieve
