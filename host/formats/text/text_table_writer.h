// Writes a job's own table as JSON Lines or CSV.
#pragma once

#include "host/records/table_writer.h"
#include "keysieve/options.h"

namespace keysieve {

// The columns outlast the writer.
std::unique_ptr<TableWriter> make_text_table_writer(Format format,
                                                    std::span<const TableColumn> columns,
                                                    TableWriter::Sink sink);

}  // namespace keysieve
