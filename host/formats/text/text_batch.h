// A batch whose records are a stretch of one input file.
#pragma once

#include "host/engine/batch.h"
#include "host/formats/csv/row_scanner.h"
#include "host/io/compression.h"
#include "host/io/file.h"
#include "host/records/hive_partitions.h"
#include "host/records/scores.h"
#include "host/runtime/counting_sort.h"

namespace keysieve {

struct Syntax;

// What is known of an input file once its first bytes have been read.
struct SourceFileInfo {
  size_t index;  // among the job's sources
  std::string name;
  std::shared_ptr<const Syntax> syntax;
  Compression compression;
  bool has_bom;  // it begins with a byte-order mark
  uint64_t first_line;
  struct stat status;
  bool uses_crlf;  // its first line or row ends in CRLF
  PartitionValues partition;
};

struct RecordSpans {
  const uint8_t* text = nullptr;
  const uint32_t* begins = nullptr;  // null for records of a fixed width
  const uint32_t* ends = nullptr;
  uint32_t width = 0;

  // With its line end.
  Bytes operator[](size_t i) const {
    if (begins == nullptr) return {text + i * width, width};
    return {text + begins[i], text + ends[i]};
  }
};

// Where a batch stands in its input.
struct BatchLocation {
  uint64_t offset = 0;  // in the file's decoded bytes
  bool ends_file = false;
  uint8_t added_bytes = 0;  // of a missing last line end: 1 for the terminator, 2 for CRLF
  ScanState scan;           // after the batch
};

struct TextBatch final : Batch {
  TextBatch(Backend& backend, HashKey hash_key)
      : Batch(backend, hash_key), block(backend.input_memory()) {}

  // In an engine that was planned for text, every batch is one.
  static TextBatch& of(Batch& batch) { return static_cast<TextBatch&>(batch); }
  static const TextBatch& of(const Batch& batch) { return static_cast<const TextBatch&>(batch); }

  uint64_t get_position(size_t key) const {
    return listed_positions != nullptr ? listed_positions[key] : first_key_index + key;
  }
  // These records, end to end; in `joined`, unless they are all.
  Bytes join(std::span<const uint32_t> indexes, ByteBuffer& joined);
  // Finds the line ends, if only the backend has so far.
  const RecordSpans& get_spans();
  void truncate_records(size_t count) override;

  // Set by the reader.
  std::shared_ptr<const SourceFileInfo> source_file;
  BatchLocation location;
  Bytes bytes;  // whole records in one of the next two, padded on both sides
  ByteBuffer block;
  ByteBuffer long_record;
  size_t max_lines = 0;  // a bound, which is far below the size when a record is long
  const uint64_t* listed_positions = nullptr;  // for keys that do not follow each other

  // Set by the key finder.
  RecordSpans spans;  // unset if the backend finds the line ends; see get_spans()
  InstructionSet instruction_set = InstructionSet::baseline;  // for that call
  uint64_t line_count = 0;
  uint64_t seen_field_mask = 0;  // see ScanOptions::named_fields
};

}  // namespace keysieve
