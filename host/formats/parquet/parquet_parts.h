// Distributes rows to Parquet files. Each row group gives each part one.
#pragma once

#include "host/formats/parquet/parquet_dataset.h"

namespace keysieve {

std::unique_ptr<PartWriter> open_parquet_parts(const Plan& plan, const ParquetDataset& dataset,
                                               const std::string& directory, uint32_t parts);

}  // namespace keysieve
