#include "host/formats/parquet/module/generated_column.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>

namespace keysieve {

GeneratedColumn::GeneratedColumn(const RangeIndex& index)
    : name_(index.column_name), start_(index.start), step_(index.step) {}

GeneratedColumn::GeneratedColumn(const ConstantColumn& constant)
    : name_(constant.name), is_integer_(constant.is_integer), text_(constant.value) {
  if (is_integer_ && text_) start_ = std::stoll(*text_);
}

std::shared_ptr<arrow::Field> GeneratedColumn::make_field() const {
  return arrow::field(name_, is_integer_ ? arrow::int64() : arrow::utf8());
}

parquet::schema::NodePtr GeneratedColumn::make_node() const {
  return parquet::schema::PrimitiveNode::Make(
      name_, parquet::Repetition::OPTIONAL,
      is_integer_ ? parquet::LogicalType::None() : parquet::LogicalType::String(),
      is_integer_ ? parquet::Type::INT64 : parquet::Type::BYTE_ARRAY);
}

// As column_type() describes a stored column, with which it may then share an output.
ColumnType GeneratedColumn::make_column_type() const {
  return {name_, name_ + (is_integer_ ? ": int64 as INT64" : ": string"),
          make_field()->type()->ToString(), ""};
}

std::shared_ptr<arrow::Array> GeneratedColumn::make_array(int64_t first_row, int64_t row_count,
                                                          Access& access) const {
  if (is_null()) return get_value(arrow::MakeArrayOfNull(make_field()->type(), row_count, &access));
  if (!is_integer_)
    return get_value(arrow::MakeArrayFromScalar(arrow::StringScalar(*text_), row_count, &access));
  arrow::Int64Builder builder(&access);
  require(builder.Reserve(row_count));
  for (int64_t row = first_row; row < first_row + row_count; ++row)
    builder.UnsafeAppend(get_integer(row));
  return get_value(builder.Finish());
}

}  // namespace keysieve
