#include "host/formats/parquet/module/categories.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>

#include "host/formats/parquet/module/column_types.h"

namespace keysieve {

std::shared_ptr<arrow::Array> ordered_categories(parquet::RowGroupReader& group,
                                                 const parquet::arrow::SchemaManifest& fields,
                                                 int leaf, Access& access) {
  const parquet::arrow::SchemaField* field = nullptr;
  require(fields.GetColumnField(leaf, &field));
  if (!is_ordered_dictionary(*field->field->type()) ||
      fields.descr->Column(leaf)->physical_type() != parquet::Type::BYTE_ARRAY) {
    return nullptr;
  }
  const std::unique_ptr<parquet::PageReader> pages = group.GetColumnPageReader(leaf);
  const std::shared_ptr<parquet::Page> page = pages->NextPage();
  if (!page || page->type() != parquet::PageType::DICTIONARY_PAGE) return nullptr;
  const int count = static_cast<const parquet::DictionaryPage&>(*page).num_values();
  const auto decoder = parquet::MakeTypedDecoder<parquet::ByteArrayType>(parquet::Encoding::PLAIN);
  decoder->SetData(count, page->data(), page->size());
  arrow::BinaryBuilder names(&access);
  for (parquet::ByteArray name; decoder->Decode(&name, 1) == 1;)
    require(names.Append(std::string_view(name)));
  return get_value(arrow::DictionaryArray::FromArrays(
      get_value(arrow::MakeEmptyArray(arrow::int32(), &access)), get_value(names.Finish())));
}

void begin_dictionary(parquet::ColumnWriter& writer, const arrow::Array& categories,
                      Access& access) {
  parquet::ArrowWriteContext context(&access, parquet::default_arrow_writer_properties().get());
  const int16_t no_level = 0;
  require(writer.WriteArrow(&no_level, &no_level, 0, categories, &context, true));
}

}  // namespace keysieve
