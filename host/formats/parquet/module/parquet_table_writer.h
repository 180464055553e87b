// Writes a job's own table.
#pragma once

#include "host/records/table_writer.h"

namespace keysieve {

std::unique_ptr<TableWriter> make_parquet_table_writer(std::span<const TableColumn> columns,
                                                       size_t group_bytes, TableWriter::Sink sink);

}  // namespace keysieve
