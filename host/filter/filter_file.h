// The filter file, which docs/formats.md specifies. It is read and written in chunks.
#pragma once

#include "host/filter/filter_spec.h"
#include "host/io/new_file.h"
#include "host/records/column_orders.h"

namespace keysieve {

uint64_t filter_file_bytes(FilterShape shape);

// Keeps the checksum and the fill of the chunks that have gone by.
class BlockCounter {
 public:
  void add(std::span<const Block> chunk, FilterShape shape);

  uint64_t blocks() const { return blocks_; }
  uint32_t crc() const { return crc_; }
  uint64_t set_bits() const { return set_bits_; }

 private:
  uint64_t blocks_ = 0;
  uint32_t crc_ = 0;
  uint64_t set_bits_ = 0;
};

class FilterReader {
 public:
  // Checks the header against the file's size, so a false one allocates nothing.
  explicit FilterReader(const std::string& path);

  const std::string& name() const { return file_.name(); }
  const FilterSpec& spec() const { return spec_; }
  const ColumnOrders& columns() const { return columns_; }
  const OutputPermissions& permissions() const { return permissions_; }

  // The last chunk throws if the file is damaged.
  void read(std::span<Block> chunk);
  uint64_t set_bits() const { return tally_.set_bits(); }

 private:
  [[noreturn]] void fail(std::string_view problem) const;
  void read_exactly(MutableBytes into, uint64_t offset) const;

  File file_;
  OutputPermissions permissions_;
  FilterSpec spec_;
  ColumnOrders columns_;
  BlockCounter tally_;
};

class FilterWriter {
 public:
  FilterWriter(const std::string& path, const FilterSpec& spec, Durability durability,
               const OutputPermissions& permissions = {});

  // Before the first chunk.
  void set_columns(const ColumnOrders& columns);
  void write(std::span<const Block> chunk);
  // Refuses an overfull filter. Nothing after this can run out of space.
  void prepare(uint64_t max_keys);
  void commit() { file_.commit(durability_); }

 private:
  NewFile file_;
  FilterSpec spec_;
  std::vector<uint64_t> words_;
  Durability durability_;
  BlockCounter tally_;
};

}  // namespace keysieve
