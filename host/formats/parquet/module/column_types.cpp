#include "host/formats/parquet/module/column_types.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

namespace keysieve {
namespace {

using parquet::arrow::SchemaField;

// Writers differ in how they would hold the same values in memory.
std::string plain_name(const arrow::DataType& given) {
  const arrow::DataType& type = given.id() == arrow::Type::DICTIONARY
                                    ? *static_cast<const arrow::DictionaryType&>(given).value_type()
                                    : given;
  if (arrow::is_string(type.id()) || type.id() == arrow::Type::STRING_VIEW) return "string";
  if (arrow::is_binary(type.id()) || type.id() == arrow::Type::BINARY_VIEW) return "binary";
  return "";
}

// What Arrow's copy of the schema promises of the values, and Parquet's own does not.
std::string get_constraints(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  if (type.id() == arrow::Type::EXTENSION) return type.ToString() + " in ";
  if (type.id() == arrow::Type::FIXED_SIZE_LIST)
    return std::to_string(static_cast<const arrow::FixedSizeListType&>(type).list_size()) +
           "-long ";
  for (int64_t i = 0; field.metadata() && i < field.metadata()->size(); ++i) {
    if (field.metadata()->key(i).starts_with("_PL_ENUM"))
      return "Polars Enum (" + field.metadata()->value(i) + ") of ";
  }
  return is_ordered_dictionary(type) ? "ordered " : "";
}

// A field's metadata may give its id, its unit, or a type that Arrow does not know.
std::string describe_metadata(const arrow::Field& field) {
  std::string text;
  if (!field.metadata()) return text;
  for (const auto& [key, value] : field.metadata()->sorted_pairs()) {
    const bool is_comment =
        key.ends_with("comment") || key.ends_with("description") || key == "doc";
    if (!is_comment && !key.starts_with("_PL_"))
      text.append("[").append(key).append(" ").append(value).append("] ");
  }
  return text;
}

// NOLINTNEXTLINE(misc-no-recursion)
std::string describe_meaning(const SchemaField& field, const parquet::SchemaDescriptor& schema) {
  std::string text;
  for (const char* key : {"ARROW:extension:name", "ARROW:extension:metadata"}) {
    const int index = field.field->metadata() ? field.field->metadata()->FindKey(key) : -1;
    if (index >= 0) text += field.field->metadata()->value(index) + " ";
  }
  if (field.is_leaf()) {
    const parquet::LogicalType& type = *schema.Column(field.column_index)->logical_type();
    if (type.is_geometry() || type.is_geography()) text += type.ToString() + " ";
  }
  for (const SchemaField& child : field.children) text += describe_meaning(child, schema);
  return text;
}

// NOLINTNEXTLINE(misc-no-recursion): the library limits a schema's depth
std::string describe(const SchemaField& field, const parquet::SchemaDescriptor& schema) {
  const arrow::DataType& type = *field.field->type();
  std::string text = (field.field->nullable() ? "" : "required ") + get_constraints(*field.field) +
                     describe_metadata(*field.field);
  if (!field.is_leaf()) {
    const bool has_names = type.storage_id() == arrow::Type::STRUCT;
    text += has_names ? "struct<" : type.storage_id() == arrow::Type::MAP ? "map<" : "list<";
    for (const SchemaField& child : field.children)
      text += (has_names ? child.field->name() + ": " : "") + describe(child, schema) + ", ";
    return text.substr(0, text.size() - 2) + ">";
  }
  const std::string plain = plain_name(type);
  const parquet::ColumnDescriptor& leaf = *schema.Column(field.column_index);
  const int width =
      leaf.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY ? leaf.type_length() : -1;
  if (!plain.empty()) return text + plain;
  return text + type.ToString() + " as " + parquet::TypeToString(leaf.physical_type(), width);
}

}  // namespace

ColumnType column_type(const SchemaField& field, const parquet::SchemaDescriptor& schema,
                       const FileMetadata& metadata) {
  const std::string& name = field.field->name();
  const std::string meaning = describe_meaning(field, schema) + metadata.get_meaning(name);
  return {name, name + ": " + (meaning.empty() ? "" : meaning + " in ") + describe(field, schema),
          field.field->type()->ToString() + metadata.get_extent(name), meaning};
}

// NOLINTNEXTLINE(misc-no-recursion)
std::shared_ptr<arrow::Field> with_wide_codes(const std::shared_ptr<arrow::Field>& field) {
  const arrow::DataType& type = *field->type();
  arrow::FieldVector members;
  for (const auto& member : type.fields()) members.push_back(with_wide_codes(member));
  switch (type.id()) {
    case arrow::Type::DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryType&>(type);
      return field->WithType(
          arrow::dictionary(arrow::int32(), coded.value_type(), coded.ordered()));
    }
    case arrow::Type::STRUCT:
      return field->WithType(arrow::struct_(members));
    case arrow::Type::LIST:
      return field->WithType(arrow::list(members[0]));
    case arrow::Type::LARGE_LIST:
      return field->WithType(arrow::large_list(members[0]));
    case arrow::Type::FIXED_SIZE_LIST:
      return field->WithType(arrow::fixed_size_list(
          members[0], static_cast<const arrow::FixedSizeListType&>(type).list_size()));
    case arrow::Type::MAP:
      return field->WithType(std::make_shared<arrow::MapType>(members[0]));
    default:
      return field;
  }
}

bool is_ordered_dictionary(const arrow::DataType& type) {
  return type.id() == arrow::Type::DICTIONARY &&
         static_cast<const arrow::DictionaryType&>(type).ordered();
}

}  // namespace keysieve
