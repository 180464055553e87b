// Leaders' output rows, which wait on disk until their order is known.
#pragma once

#include "host/io/spill.h"
#include "host/records/byte_writer.h"
#include "host/records/top_k_writer.h"

namespace keysieve {

class TopKRows {
 public:
  explicit TopKRows(SpillSpace& space) : rows_(space) {}

  void add(TopKEntry& top_entry, Bytes row) {
    top_entry.offset = rows_.size();
    top_entry.size = row.size();
    rows_.append(row);
  }

  void write(std::span<const TopKEntry> top_entries, ByteWriter& writer) const {
    Scratch<uint8_t> scratch;
    for (const TopKEntry& top_entry : top_entries) {
      const MutableBytes row(scratch.reserve(top_entry.size), top_entry.size);
      rows_.read(top_entry.offset, row);
      writer.append(row);
    }
  }

 private:
  SpillFile rows_;
};

}  // namespace keysieve
