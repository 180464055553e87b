#include "host/formats/parquet/module/output_layout.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/file_writer.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include "host/formats/parquet/module/column_types.h"

namespace keysieve {
namespace {

namespace nodes = parquet::schema;

constexpr const char* kArrowSchemaKey = "ARROW:schema";

nodes::NodePtr get_node(const AddedColumn& added) {
  if (added.kind == ValueKind::text) {
    return nodes::PrimitiveNode::Make(added.name, parquet::Repetition::OPTIONAL,
                                      parquet::LogicalType::String(), parquet::Type::BYTE_ARRAY);
  }
  return nodes::PrimitiveNode::Make(
      added.name, parquet::Repetition::REQUIRED,
      added.kind == ValueKind::flag ? parquet::Type::BOOLEAN : parquet::Type::INT64);
}

std::shared_ptr<arrow::Field> get_field(const AddedColumn& added) {
  if (added.kind == ValueKind::text) return arrow::field(added.name, arrow::utf8());
  return arrow::field(added.name, added.kind == ValueKind::flag ? arrow::boolean() : arrow::int64(),
                      false);
}

// Readers trust these copies of the schema over the file's own. They would not see a new column,
// nor fit other files' values in the first one's codes.
std::shared_ptr<const arrow::KeyValueMetadata> revise_metadata(
    const InputFile& file, const LayoutOptions& options, const arrow::FieldVector& generated) {
  const std::shared_ptr<const arrow::KeyValueMetadata>& original =
      file.metadata().key_value_metadata();
  if (!original) return nullptr;
  std::vector<std::string> generated_names;
  for (const auto& field : generated) generated_names.push_back(field->name());
  const bool gains_columns = !options.added.name.empty() || !generated.empty();
  bool is_changed = gains_columns || !options.varied_columns.empty();
  const auto revise = [&](const arrow::KeyValueMetadata* input) {
    const auto kept = std::make_shared<arrow::KeyValueMetadata>();
    for (int64_t i = 0; input != nullptr && i < input->size(); ++i) {
      const std::string& key = input->key(i);
      const bool is_schema =
          key == "org.apache.spark.sql.parquet.row.metadata" || key.ends_with("avro.schema");
      if (key == kArrowSchemaKey || (gains_columns && is_schema)) continue;
      std::string value = file.get_file_metadata().revise_value(
          key, input->value(i), generated_names, !options.varied_columns.empty());
      is_changed |= value != input->value(i);
      kept->Append(key, std::move(value));
    }
    return kept;
  };
  const auto kept = revise(original.get());
  if (!is_changed) return original;
  const std::shared_ptr<arrow::Schema>& arrow_schema = file.get_manifest().origin_schema;
  if (!arrow_schema) return kept;

  arrow::FieldVector fields;
  if (!options.added.name.empty()) fields.push_back(get_field(options.added));
  for (size_t column = 0; const auto& field : arrow_schema->fields())
    fields.push_back(options.varied_columns.contains(column++) ? with_wide_codes(field) : field);
  fields.append_range(generated);
  const auto bytes = get_value(
      arrow::ipc::SerializeSchema(arrow::Schema(fields, revise(arrow_schema->metadata().get()))));
  kept->Append(kArrowSchemaKey, arrow::util::base64_encode(bytes->ToString()));
  return kept;
}

class Footer final : public ParquetFooter {
 public:
  explicit Footer(const OutputLayout& layout) : layout_(layout) {}

  void add(const EncodedGroup& encoded) override {
    const auto group = static_cast<const EncodedRows&>(encoded).metadata->RowGroup(0);
    parquet::RowGroupMetaDataBuilder& moved = *builder_->AppendRowGroup();
    moved.set_num_rows(group->num_rows());
    for (int leaf = 0; leaf < group->num_columns(); ++leaf)
      move_chunk(*group->ColumnChunk(leaf), *moved.NextColumnChunk());
    moved.Finish(group->total_byte_size());
    shift_ += std::ssize(encoded.bytes());
  }

  std::string finish() override {
    return Access(*std::pmr::null_memory_resource()).guard([&] {
      const auto sink =
          get_value(arrow::io::BufferOutputStream::Create(4096, arrow::system_memory_pool()));
      parquet::WriteFileMetaData(*builder_->Finish(layout_.key_values()), sink.get());
      return get_value(sink->Finish())->ToString();
    });
  }

 private:
  void move_chunk(const parquet::ColumnChunkMetaData& chunk,
                  parquet::ColumnChunkMetaDataBuilder& moved) const {
    if (const auto statistics = chunk.encoded_statistics()) {
      statistics->set_is_signed(moved.descr()->sort_order() == parquet::SortOrder::SIGNED);
      moved.SetStatistics(*statistics);
    }
    if (const auto sizes = chunk.size_statistics()) moved.SetSizeStatistics(*sizes);
    std::map<parquet::Encoding::type, int32_t> dictionary_pages;
    std::map<parquet::Encoding::type, int32_t> data_pages;
    for (const parquet::PageEncodingStats& pages : chunk.encoding_stats()) {
      const bool is_dictionary = pages.page_type == parquet::PageType::DICTIONARY_PAGE;
      (is_dictionary ? dictionary_pages : data_pages)[pages.encoding] = pages.count;
    }
    const bool has_dictionary = chunk.has_dictionary_page();
    moved.Finish(chunk.num_values(), has_dictionary ? chunk.dictionary_page_offset() + shift_ : 0,
                 -1, chunk.data_page_offset() + shift_, chunk.total_compressed_size(),
                 chunk.total_uncompressed_size(), has_dictionary,
                 has_dictionary && data_pages.size() > 1, dictionary_pages, data_pages);
  }

  const OutputLayout& layout_;
  std::unique_ptr<parquet::FileMetaDataBuilder> builder_ =
      parquet::FileMetaDataBuilder::Make(&layout_.schema(), layout_.properties());
  int64_t shift_ = 0;
};

}  // namespace

Bytes EncodedRows::bytes() const {
  return Bytes(buffer->data(), static_cast<size_t>(buffer->size())).subspan(kParquetMagic.size());
}

arrow::Compression::type get_codec(const parquet::FileMetaData& input, int leaf) {
  if (input.num_row_groups() == 0 || input.num_columns() == 0) return arrow::Compression::SNAPPY;
  return input.RowGroup(0)->ColumnChunk(leaf < input.num_columns() ? leaf : 0)->compression();
}

OutputLayout::OutputLayout(const InputFile& file, const LayoutOptions& options)
    : added_(options.added) {
  const parquet::FileMetaData& input = file.metadata();
  nodes::NodeVector columns;
  if (!added_.name.empty()) columns.push_back(get_node(added_));
  if (!added_.is_alone) {
    // A node knows its parent, so those of a copy are taken.
    const auto copy = input.Subset({});
    const nodes::GroupNode& root = *copy->schema()->group_node();
    for (int i = 0; i < root.field_count(); ++i) columns.push_back(root.field(i));
    arrow::FieldVector generated;
    for (const GeneratedColumn& column : file.get_generated_columns()) {
      if (column.is_constant() && !options.includes_constants) continue;
      columns.push_back(column.make_node());
      generated.push_back(column.make_field());
    }
    key_values_ = revise_metadata(file, options, generated);
  }
  schema_.Init(
      nodes::GroupNode::Make(input.schema()->name(), parquet::Repetition::REQUIRED, columns));

  parquet::WriterProperties::Builder builder;
  builder.memory_pool(arrow::system_memory_pool());
  const int first = added_.name.empty() ? 0 : 1;
  for (int leaf = 0; leaf < schema_.num_columns(); ++leaf)
    builder.compression(schema_.Column(leaf)->path(), get_codec(input, std::max(leaf - first, 0)));
  properties_ = builder.build();
}

std::unique_ptr<ParquetFooter> OutputLayout::start_footer() const {
  return std::make_unique<Footer>(*this);
}

}  // namespace keysieve
