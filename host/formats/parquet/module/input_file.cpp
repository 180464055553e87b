#include "host/formats/parquet/module/input_file.h"

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/util/string.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/size_statistics.h>

#include "host/formats/parquet/module/column_types.h"
#include "host/formats/parquet/module/output_layout.h"
#include "host/formats/parquet/module/row_copy.h"

namespace keysieve {
namespace {

using parquet::arrow::SchemaField;

constexpr int64_t kSliceBytes = 256 * kKiB;
constexpr int64_t kMaxSliceRows = 8192;

// What a leaf's reader takes outside the pool, with the state of its decompressor.
size_t estimate_reader_bytes(const parquet::ColumnChunkMetaData& chunk) {
  const bool has_state = chunk.compression() != arrow::Compression::UNCOMPRESSED &&
                         chunk.compression() != arrow::Compression::SNAPPY;
  return 12 * kKiB +
         (has_state
              ? 8 * kKiB + std::min<size_t>(static_cast<size_t>(chunk.total_uncompressed_size()),
                                            128 * kKiB)
              : 0);
}

int64_t get_decoded_bytes(const parquet::ColumnChunkMetaData& chunk) {
  const auto sizes = chunk.size_statistics();
  return std::max({int64_t{0}, chunk.total_uncompressed_size(),
                   sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0});
}

// NOLINTNEXTLINE(misc-no-recursion): the library limits a schema's depth
void add_leaves(const SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const SchemaField& child : field.children) add_leaves(child, leaves);
}

// Spark's and Impala's timestamps have both more range and more digits than 64 bits hold.
arrow::TimeUnit::type unit_for_int96(parquet::RowGroupReader& group, std::span<const int> leaves) {
  constexpr int64_t kDaysInRange = 106'750;
  constexpr int64_t kBatch = 1024;
  bool needs_range = false;
  bool needs_digits = false;
  for (const int leaf : leaves) {
    if (group.metadata()->schema()->Column(leaf)->physical_type() != parquet::Type::INT96) continue;
    const auto column = std::static_pointer_cast<parquet::Int96Reader>(group.Column(leaf));
    std::vector<int16_t> levels(2 * kBatch);
    std::vector<parquet::Int96> values(kBatch);
    for (int64_t count = 0;
         column->ReadBatch(kBatch, levels.data(), &levels[kBatch], values.data(), &count) > 0;) {
      for (const parquet::Int96& value : std::span(values).first(static_cast<size_t>(count))) {
        needs_range |= std::abs(value.value[2] - parquet::kJulianToUnixEpochDays) > kDaysInRange;
        needs_digits |=
            std::bit_cast<int64_t>(std::array{value.value[0], value.value[1]}) % 1000 != 0;
      }
    }
  }
  if (needs_range && needs_digits) {
    throw Error(
        "its INT96 timestamps have both nanoseconds and years outside 1678 to 2261, and so cannot "
        "be compared exactly; leave that column out of the key");
  }
  return needs_range ? arrow::TimeUnit::MICRO : arrow::TimeUnit::NANO;
}

int64_t slice_rows(const parquet::RowGroupMetaData& group, std::span<const int> leaves) {
  double bytes = 1;
  for (const int leaf : leaves)
    bytes += static_cast<double>(get_decoded_bytes(*group.ColumnChunk(leaf)));
  const double rows = static_cast<double>(group.num_rows()) * kSliceBytes / bytes;
  return static_cast<int64_t>(std::clamp<double>(rows, 1, kMaxSliceRows));
}

parquet::ArrowReaderProperties arrow_properties() {
  parquet::ArrowReaderProperties properties;
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(true);
  return properties;
}

}  // namespace

InputFile::InputFile(ParquetModule::ReadAt read_at, uint64_t bytes,
                     const GeneratedColumns& generated)
    : read_at_(std::move(read_at)), bytes_(bytes) {
  Access access(*std::pmr::new_delete_resource());
  access.guard([&] {
    metadata_ = parquet::ReadMetaData(access.file(read_at_, bytes_));
    if (metadata_->is_encryption_algorithm_set())
      throw Error("it is encrypted Parquet, which keysieve cannot read");
    read_manifest();
    add_generated_columns(generated);
    arrow::FieldVector fields;
    for (const SchemaField& field : manifest_.schema_fields) fields.push_back(field.field);
    for (const GeneratedColumn& column : generated_) fields.push_back(column.make_field());
    require(arrow::ExportSchema(arrow::Schema(fields), &schema_));
  });
}

void InputFile::read_manifest() {
  const arrow::Status status = parquet::arrow::SchemaManifest::Make(
      metadata_->schema(), metadata_->key_value_metadata(), arrow_properties(), &manifest_);
  if (status.ok()) return;
  // The status names no column, so each is tried alone.
  const auto copy = metadata_->Subset({});
  const parquet::schema::GroupNode& root = *copy->schema()->group_node();
  for (int index = 0; index < root.field_count(); ++index) {
    parquet::SchemaDescriptor schema;
    schema.Init(parquet::schema::GroupNode::Make(root.name(), parquet::Repetition::REQUIRED,
                                                 {root.field(index)}));
    parquet::arrow::SchemaManifest manifest;
    bool is_unsupported =
        !parquet::arrow::SchemaManifest::Make(&schema, nullptr, arrow_properties(), &manifest).ok();
    // Only the embedded Arrow schema tells that Polars has stored a 128-bit integer in these bytes.
    for (int leaf = 0;
         leaf < schema.num_columns() && status.message().contains("more than 64 bits"); ++leaf)
      is_unsupported |= schema.Column(leaf)->type_length() == 16 &&
                        schema.Column(leaf)->logical_type()->is_none();
    if (!is_unsupported) continue;
    throw Error("the column " + quote_name(root.field(index)->name()) +
                " has a type that Apache Arrow cannot read (" + status.message().substr(0, 200) +
                "); cast it to a string, a decimal or a 64-bit integer");
  }
  if (status.IsNotImplemented())
    throw Error("its embedded Arrow schema has a type that is not supported: " +
                status.message().substr(0, 200));
  require(status);
}

void InputFile::add_generated_columns(const GeneratedColumns& generated) {
  for (int group = 0; group < metadata_->num_row_groups(); ++group)
    first_rows_.push_back(
        first_rows_.back() +
        std::clamp<int64_t>(metadata_->RowGroup(group)->num_rows(), 0, INT32_MAX));
  std::vector<std::string> names;
  names.reserve(manifest_.schema_fields.size());
  for (const SchemaField& field : manifest_.schema_fields) names.push_back(field.field->name());
  file_metadata_ = FileMetadata(metadata_->key_value_metadata().get(), names, first_rows_.back());
  if (const std::optional<RangeIndex>& index = file_metadata_.get_range_index();
      index && (!index->is_default || generated.includes_default_index)) {
    generated_.emplace_back(*index);
    names.push_back(index->column_name);
  }
  for (const ConstantColumn& constant : generated.constants) {
    const auto has_same_name = [&](const std::string& name) {
      return arrow::internal::AsciiEqualsCaseInsensitive(name, constant.name);
    };
    if (std::ranges::none_of(names, has_same_name)) generated_.emplace_back(constant);
  }
}

const GeneratedColumn* InputFile::find_generated_column(const FieldPath& path) const {
  return path[0] < manifest_.schema_fields.size()
             ? nullptr
             : &generated_.at(path[0] - manifest_.schema_fields.size());
}

std::shared_ptr<arrow::DataType> InputFile::get_type(const FieldPath& path) const {
  const GeneratedColumn* generated = find_generated_column(path);
  return (generated != nullptr ? generated->make_field() : field_at(path).field)->type();
}

std::unique_ptr<parquet::ParquetFileReader> InputFile::open(Access& access) const {
  parquet::ReaderProperties properties(&access);
  properties.enable_buffered_stream();
  properties.set_page_checksum_verification(true);
  return parquet::ParquetFileReader::Open(access.file(read_at_, bytes_), properties, metadata_);
}

std::vector<ColumnType> InputFile::column_types() const {
  std::vector<ColumnType> types;
  types.reserve(manifest_.schema_fields.size());
  for (const SchemaField& field : manifest_.schema_fields)
    types.push_back(column_type(field, *metadata_->schema(), file_metadata_));
  for (const GeneratedColumn& column : generated_) types.push_back(column.make_column_type());
  return types;
}

std::vector<RowGroup> InputFile::groups() const {
  return Access(*std::pmr::null_memory_resource()).guard([&] {
    std::vector<RowGroup> all;
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      const auto group = metadata_->RowGroup(i);
      if (group->num_rows() < 0 || group->num_columns() != metadata_->num_columns())
        Access::fail_as_unreadable("a row group does not fit the schema");
      uint64_t bytes = 0;
      uint64_t max_memory_bytes = 0;
      for (int leaf = 0; leaf < group->num_columns(); ++leaf) {
        const auto chunk = group->ColumnChunk(leaf);
        if (!chunk->file_path().empty())
          throw Error(
              "it only lists the rows of other files; name those, or pick them with --include");
        if (!chunk->can_decompress())
          throw Error(
              "the column " + quote_name(chunk->path_in_schema()->ToDotString()) +
              " has a compression codec that is not supported; write it with zstd or Snappy");
        max_memory_bytes +=
            64 * kKiB + estimate_reader_bytes(*chunk) +
            8 * std::min<uint64_t>(static_cast<uint64_t>(get_decoded_bytes(*chunk)), 4 * kGiB);
        bytes += static_cast<uint64_t>(chunk->total_compressed_size());
      }
      all.push_back(
          {static_cast<uint64_t>(group->num_rows()), std::min(bytes, bytes_), max_memory_bytes});
    }
    return all;
  });
}

const SchemaField& InputFile::field_at(const FieldPath& path) const {
  const SchemaField* field = &manifest_.schema_fields.at(path[0]);
  for (const uint32_t member : std::span(path).subspan(1)) field = &field->children.at(member);
  return *field;
}

void InputFile::read_batches(int group, std::span<const FieldPath> paths, Access& access,
                             const std::function<void(const arrow::RecordBatch&)>& visit) const {
  std::vector<std::vector<int>> leaves(paths.size());
  std::vector<int> all_leaves;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (find_generated_column(paths[i]) == nullptr) add_leaves(field_at(paths[i]), leaves[i]);
    all_leaves.append_range(leaves[i]);
  }
  const auto group_metadata = metadata_->RowGroup(group);
  size_t reader_bytes = 0;
  for (const int leaf : all_leaves)
    reader_bytes += estimate_reader_bytes(*group_metadata->ColumnChunk(leaf));
  access.reserve(BudgetedMemory::Use::column_readers, reader_bytes);
  std::unique_ptr<parquet::ParquetFileReader> file = open(access);
  parquet::ArrowReaderProperties properties = arrow_properties();
  properties.set_batch_size(slice_rows(*group_metadata, all_leaves));
  properties.set_coerce_int96_timestamp_unit(unit_for_int96(*file->RowGroup(group), all_leaves));
  const auto reader =
      get_value(parquet::arrow::FileReader::Make(&access, std::move(file), properties));

  std::vector<std::unique_ptr<arrow::RecordBatchReader>> streams(paths.size());
  arrow::FieldVector fields;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (const GeneratedColumn* generated = find_generated_column(paths[i])) {
      fields.push_back(generated->make_field());
      continue;
    }
    streams[i] = with_column_name(field_at(paths[i]).field->name(), [&] {
      return get_value(reader->GetRecordBatchReader({group}, leaves[i]));
    });
    if (streams[i]->schema()->num_fields() != 1)
      Access::fail_as_unreadable("a column has no values");
    fields.push_back(streams[i]->schema()->field(0));
  }
  const auto schema = arrow::schema(fields);
  for (int64_t done = 0; done < group_metadata->num_rows();) {
    const int64_t rows = std::min(group_metadata->num_rows() - done, properties.batch_size());
    arrow::ArrayVector columns;
    for (size_t i = 0; i < paths.size(); ++i) {
      if (!streams[i]) {
        columns.push_back(find_generated_column(paths[i])->make_array(
            get_first_row(static_cast<size_t>(group)) + done, rows, access));
        continue;
      }
      const std::shared_ptr<arrow::RecordBatch> batch =
          with_column_name(fields[i]->name(), [&] { return get_value(streams[i]->Next()); });
      if (!batch || batch->num_rows() != rows || batch->column(0)->length() != rows)
        Access::fail_as_unreadable("a column has another number of rows than its row group");
      columns.push_back(batch->column(0));
    }
    visit(*arrow::RecordBatch::Make(schema, rows, std::move(columns)));
    done += rows;
  }
}

void InputFile::read(size_t group, std::span<const FieldPath> paths, Memory& memory,
                     const Callback& visit) const {
  Access access(memory);
  Owned<ArrowSchema> schema;
  std::exception_ptr failure;  // which is not the file's error
  try {
    access.guard([&] {
      read_batches(static_cast<int>(group), paths, access, [&](const arrow::RecordBatch& batch) {
        Owned<ArrowArray> array;
        require(arrow::ExportRecordBatch(batch, &array, schema.release ? nullptr : &schema));
        try {
          visit(schema, array);
        } catch (...) {
          failure = std::current_exception();
          throw;
        }
      });
    });
  } catch (...) {
    std::rethrow_exception(failure ? failure : std::current_exception());
  }
}

std::unique_ptr<const ParquetLayout> InputFile::layout(const LayoutOptions& options) const {
  return Access(*std::pmr::null_memory_resource()).guard([&] {
    return std::make_unique<OutputLayout>(*this, options);
  });
}

std::vector<std::unique_ptr<EncodedGroup>> InputFile::copy(size_t group,
                                                           const ParquetLayout& layout,
                                                           const RowSelection& row_selection,
                                                           Memory& memory) const {
  const auto access = std::make_shared<Access>(memory);
  return access->guard([&] {
    const auto file = open(*access);
    return copy_rows({*this, *file->RowGroup(static_cast<int>(group)), get_first_row(group)},
                     static_cast<const OutputLayout&>(layout), row_selection, access);
  });
}

}  // namespace keysieve
