// Turns blocks, which end anywhere, into batches of whole records.
#pragma once

#include "host/formats/text/block_reader.h"

namespace keysieve {

// Bounds the memory of records that are longer than a block: together they stay within the limit
// for one.
class LongRecordBudget {
 public:
  // A thread keeps its buffers after a record of up to `kept` bytes, as fresh pages are slow.
  LongRecordBudget(size_t longest, size_t kept) : longest_(longest), kept_(kept) {}

  // Called in sequence order, for a record that has reached this size.
  void wait_for_capacity(const SequenceToken& sequence_token, size_t bytes) const {
    sequence_token.wait_until([&] { return held_ == 0 || held_ + bytes <= longest_; });
  }
  void reserve_bytes(size_t bytes) { held_ += bytes; }
  // When a batch is done.
  void release(TextBatch& batch);

 private:
  size_t longest_;
  size_t kept_;
  std::atomic<size_t> held_{0};
};

class RecordCutter {
 public:
  RecordCutter(const ReadLimits& limits, LongRecordBudget& long_records)
      : limits_(limits), long_records_(long_records) {}

  // Sets the batch's bytes and place. An error of the record that follows them is returned, since
  // the batch's own records must be counted to find its line.
  std::optional<RecordError> cut(const InputBlock& block, TextBatch& batch);

 private:
  // Returns the size of the line end that the file's last record lacks.
  uint8_t count_missing_bytes(const SourceFileInfo& source_file, Bytes last_block) const;
  void scan_again(MutableBytes bytes, size_t end, TextBatch& batch);
  void join(MutableBytes ending, TextBatch& batch);
  // Moves the carried bytes into the room before a block's.
  Bytes with_carried(MutableBytes bytes, TextBatch& batch);
  // Makes the first of the carried bytes the batch's.
  void move_carried_to_batch(size_t whole, TextBatch& batch);
  void carry(Bytes more, const TextBatch& batch);
  void check_carried(const Syntax& syntax, bool at_end) const;
  [[noreturn]] void fail_as_too_long() const;

  const ReadLimits& limits_;
  LongRecordBudget& long_records_;
  OrderedSection ordered_section_;
  ByteBuffer carried_;  // the start of a record that no block has ended yet
  ScanState state_;
  std::atomic<QuotingState> known_;  // that of `state_`, for guesses outside the ordered section
  bool has_error_ = false;
};

}  // namespace keysieve
