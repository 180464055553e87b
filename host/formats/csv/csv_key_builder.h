// Turns the rows of one batch into keys.
#pragma once

#include "host/formats/csv/csv_header.h"
#include "host/formats/text/syntax.h"

namespace keysieve {

class CsvKeyBuilder {
 public:
  CsvKeyBuilder(const ScanOptions& scan_options, const CsvHeader& header, Quoting quoting,
                TextBatch& batch);

  void add(std::span<const Bytes> cells) {
    if (header_.key_columns.size() == 1) {
      const Bytes field = get_field(cells, header_.key_columns[0]);
      return field.empty() ? packer_.add_record_without_key() : packer_.add_key(field);
    }
    header_.key_columns.empty() ? add_whole_row(cells) : add_fields(cells);
  }
  // Decoded, until the next call. Empty if it is missing.
  Bytes get_field(std::span<const Bytes> cells, size_t column) const {
    uint8_t* free = scratch_;
    return get_field(cells, column, free);
  }
  void finish() { packer_.finish(); }

 private:
  Bytes get_cell_text(Bytes cell, uint8_t*& free) const {
    return packer_.trimmed(decode_cell(quoting_, cell, free));
  }
  // Empty if it is missing.
  Bytes get_field(std::span<const Bytes> cells, size_t column, uint8_t*& free) const {
    Bytes field = nothing();
    if (column < cells.size()) [[likely]] {
      if (to_text(packer_.trimmed(cells[column])) != "\\N")
        field = get_cell_text(cells[column], free);
    } else if (column >= kFirstPartitionColumn) {
      field = get_partition_value(column);
    }
    return packer_.is_null(field) ? nothing() : field;
  }
  Bytes get_partition_value(size_t column) const {
    return packer_.trimmed(partition_.get_text(column - kFirstPartitionColumn));
  }
  Bytes nothing() const { return {scratch_, size_t{0}}; }
  void add_fields(std::span<const Bytes> cells);
  void add_whole_row(std::span<const Bytes> cells);
  void add_sparse_row();

  const CsvHeader& header_;
  const PartitionValues& partition_;
  size_t own_width_;  // the header's columns that --except leaves
  Quoting quoting_;
  KeyPacker packer_;
  uint8_t* scratch_;
  std::pmr::vector<Bytes> fields_{buffer_memory()};
};

}  // namespace keysieve
