// Writes rows of Parquet files. A row group's survivors make one row group.
#pragma once

#include "host/formats/parquet/parquet_dataset.h"

namespace keysieve {

// Throws UsageError if Parquet cannot go there.
void check_parquet_output(const std::string& path, const Sources& sources);

std::unique_ptr<RecordWriter> open_parquet_writer(const Plan& plan, const ParquetDataset& dataset,
                                                  const Output& output, RecordWriter::Style style);

}  // namespace keysieve
