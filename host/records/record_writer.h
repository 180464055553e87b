// Writes batches' records in their own format.
#pragma once

#include "host/records/byte_writer.h"

namespace keysieve {

inline constexpr std::string_view kDigestName = "fingerprint";

// Of a batch's keys, in hex, and padded.
struct Digests {
  const uint8_t* hex;
  size_t digits;

  // Calls visit(record, digest), with nothing for a record that has no key.
  template <class Callback>
  void for_each(const Batch& batch, Callback visit) const {
    const size_t keys = batch.keys->size();
    for (size_t record = 0, key = 0; record < batch.record_count; ++record) {
      const bool has_key = key < keys && batch.get_record_index(key) == record;
      visit(record, Bytes(hex + key * digits, has_key ? digits : 0));
      key += has_key ? 1 : 0;
    }
  }
};

class RecordWriter : public ByteWriter {
 public:
  // Each batch of a pass makes one of these calls. The arrays have an entry for each record.
  virtual void write_selected(Batch& batch, SelectionMask selection_mask, uint8_t chosen) = 0;
  virtual void write_marked(Batch& batch, SelectionMask digits) = 0;
  // Leaves out the records whose number is zero.
  virtual void write_numbered(Batch& batch, std::span<const uint64_t> numbers) = 0;
  virtual void write_digests(Batch& batch, Digests digests) = 0;

 protected:
  RecordWriter(const Sources& sources, Style style) : ByteWriter(sources, std::move(style)) {}

  // For Content::digests. The first throws UsageError if the name tells of something else.
  static void check_digests_name(const std::string& path);
  void write_digest_lines(Batch& batch, Digests digests);
};

}  // namespace keysieve
