// Copies chosen rows a leaf column at a time, as Parquet stores them. No value is converted, so any
// schema comes out as it went in.
#pragma once

#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include "host/formats/parquet/module/output_layout.h"

namespace keysieve {

struct SourceGroup {
  const InputFile& file;
  parquet::RowGroupReader& reader;
  int64_t first_row;  // within the file
};

std::vector<std::unique_ptr<EncodedGroup>> copy_rows(const SourceGroup& group,
                                                     const OutputLayout& layout,
                                                     const RowSelection& row_selection,
                                                     const std::shared_ptr<Access>& access);

}  // namespace keysieve
