// Which files' columns can share an output, and under what Arrow type.
#pragma once

#include <parquet/arrow/schema.h>

#include "host/formats/parquet/module/file_metadata.h"
#include "host/formats/parquet/parquet_module.h"

namespace keysieve {

ColumnType column_type(const parquet::arrow::SchemaField& field,
                       const parquet::SchemaDescriptor& schema, const FileMetadata& metadata);

// With room in its dictionaries for any row group's values.
std::shared_ptr<arrow::Field> with_wide_codes(const std::shared_ptr<arrow::Field>& field);

bool is_ordered_dictionary(const arrow::DataType& type);

}  // namespace keysieve
