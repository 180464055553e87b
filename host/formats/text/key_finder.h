// Finds the records of a batch from one input file, and loads their keys into the backend.
#pragma once

#include "host/formats/text/text_batch.h"
#include "host/records/key_packer.h"

namespace keysieve {

class KeyFinder {
 public:
  virtual ~KeyFinder() = default;

  virtual void find(TextBatch& batch) const = 0;
};

// For the formats whose records are not simply the lines.
struct RecordBounds {
  Scratch<uint32_t> begins;
  Scratch<uint32_t> ends;
  ByteBuffer decoded;  // the fields of one record
};

// The batch's `spans` are set as records are added, to place an error.
inline KeyPacker make_packer(const ScanOptions& scan_options, TextBatch& batch) {
  return {scan_options, batch, batch.max_lines, batch.bytes.size(), batch.spans.begins};
}

// With the end of the last line.
std::span<const uint32_t> line_starts(InstructionSet set, uint8_t terminator, TextBatch& batch);
// Finds the batch's lines, and makes each a record.
TextKeys split_lines(InstructionSet set, uint8_t terminator, TextBatch& batch);

}  // namespace keysieve
