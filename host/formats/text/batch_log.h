// Remembers batches so that a later pass sees them again, byte for byte or not at all. A file's are
// read again and checked; a pipe's are kept on disk.
#pragma once

#include "host/formats/text/record_cutter.h"
#include "host/formats/text/record_index.h"
#include "host/io/spill.h"

namespace keysieve {

class BatchLog {
 public:
  struct Entry {
    BatchLocation location;
    uint64_t first_key_index;
    uint64_t first_record;
    uint64_t index;  // among the entries
    uint64_t source_file;
    uint64_t size;
    uint64_t max_lines;
    uint64_t key_count;
    uint64_t listed_keys;  // of a batch that was thinned out; their positions follow its bytes
    uint64_t checksum;
    uint64_t irregular_lines;  // of its outline, which follow the entry; or kNoRecordIndex
  };
  static constexpr uint64_t kNoRecordIndex = UINT64_MAX;
  using Requested = std::function<bool(const Entry&)>;

  BatchLog(const Sources& sources, const ReadLimits& limits, SpillSpace& space)
      : sources_(sources), limits_(limits), entries_(space), spool_(space) {}

  // Every batch from the sequence token's first on.
  void add(const TextBatch& batch, const SequenceToken& sequence_token,
           const RecordIndex& record_index = {}) {
    add(batch, batch.bytes, {}, sequence_token, record_index);
  }
  // The same, but a pipe's batch may come back without the records whose keys have kNo.
  void add_filtered(TextBatch& batch, SelectionMask selection_mask);

  // One pass over the wanted batches.
  class Replay {
   public:
    Replay(const BatchLog& log, Requested requested, LongRecordBudget& long_records,
           Pipeline& pipeline);

    // Sets the batch's sequence token, source_file, location, positions and bytes.
    bool next(TextBatch& batch, RecordIndex& record_index);
    uint64_t consumed() const { return consumed_; }

   private:
    std::optional<Entry> next_entry(RecordIndex& record_index);
    MutableBytes allocate_buffer(const Entry& entry, TextBatch& batch);
    void read_positions(const Entry& entry, TextBatch& batch) const;

    const BatchLog& replay_log_;
    Requested requested_;
    LongRecordBudget& long_records_;
    Pipeline& pipeline_;
    FileQueue files_;  // it guards the rest
    SpillReader entries_;
    std::atomic<uint64_t> consumed_{0};
    bool failed_ = false;
  };

  // Throws if a file is not as it was.
  void check_unchanged() const;
  // Whether some batch needs memory from the LongRecordBudget.
  bool has_long_batches() const { return has_long_batches_; }
  uint64_t bytes() const { return bytes_; }

 private:
  void add(const TextBatch& batch, Bytes bytes, std::span<const uint64_t> positions,
           const SequenceToken& sequence_token, const RecordIndex& record_index);
  bool fits_block(const Entry& entry) const;
  void add_source_file(const std::shared_ptr<const SourceFileInfo>& source_file);
  bool is_spooled(const SourceFileInfo& source_file) const {
    return !sources_.files[source_file.index].bytes;
  }

  const Sources& sources_;
  const ReadLimits& limits_;
  OrderedSection ordered_section_;
  std::vector<std::shared_ptr<const SourceFileInfo>> source_files_;
  SpillFile entries_;
  SpillFile spool_;
  uint64_t count_ = 0;
  uint64_t bytes_ = 0;
  bool has_long_batches_ = false;
  size_t header_bytes_ = 0;
};

}  // namespace keysieve
