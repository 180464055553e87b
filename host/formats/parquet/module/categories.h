// An ordered categorical's order is that of its dictionary page, so a copy must keep that whole.
#pragma once

#include <parquet/arrow/schema.h>
#include <parquet/column_writer.h>
#include <parquet/file_reader.h>

#include "host/formats/parquet/module/access.h"

namespace keysieve {

// An array of no rows that has the leaf's dictionary. Null unless that is ordered.
std::shared_ptr<arrow::Array> ordered_categories(parquet::RowGroupReader& group,
                                                 const parquet::arrow::SchemaManifest& fields,
                                                 int leaf, Access& access);

// Before any value is written.
void begin_dictionary(parquet::ColumnWriter& writer, const arrow::Array& categories,
                      Access& access);

}  // namespace keysieve
