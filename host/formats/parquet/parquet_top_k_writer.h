// Writes the most frequent keys of Parquet files: typed if the output is named as Parquet, and else
// as CSV.
#pragma once

#include "host/formats/parquet/parquet_input.h"

namespace keysieve {

std::unique_ptr<TopKWriter> open_parquet_top_k_writer(Engine& engine, ParquetInput& input,
                                                      const ParquetDataset& dataset,
                                                      const std::string& path);

}  // namespace keysieve
