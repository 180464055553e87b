// Batches of text records, from files and pipes.
#pragma once

#include "host/formats/text/batch_log.h"
#include "host/formats/text/field_check.h"
#include "host/formats/text/record_budget.h"
#include "host/records/record_input.h"

namespace keysieve {

class TextInput final : public RecordInput {
 public:
  TextInput(Engine& engine, const Sources& sources, std::string added_column_name);

  void check_fields_early() override;
  void read_headers() override;
  std::unique_ptr<RecordWriter> open_writer(const Output& output,
                                            RecordWriter::Style style) override;
  std::unique_ptr<PartWriter> open_parts(const std::string& directory, uint32_t parts) override;
  std::unique_ptr<TopKWriter> open_top_k_writer(const std::string& path) override;
  uint64_t count_records() override;

  void scan(const Callback& visit, const Pause& pause = {}) override;
  bool at_end() const override { return at_end_; }
  void record_for_replay(Batch& batch, const SequenceToken& sequence_token) override;
  void replay(const Callback& visit) override;
  void replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                   bool needs_keys) override;
  uint64_t estimate_distinct_keys() const override;
  uint64_t estimated_key_count() const override;

  // As record_for_replay(), for a job that will not need the records whose keys have kNo, if any.
  void record_filtered_for_replay(Batch& batch, SelectionMask selection_mask);
  // Replays the recorded batches that the predicate selects.
  void rescan(const Callback& visit, const BatchLog::Requested& requested, bool needs_keys = true);

 private:
  // What a paused scan goes on with.
  struct FirstPass {
    BlockReader blocks;
    RecordCutter cutter;
  };

  void run(const std::function<bool(TextBatch&)>& step);
  void read(const std::function<void(TextBatch&)>& parse, const Callback& visit,
            const Pause& pause = {});
  void parse(TextBatch& batch) const;
  // For a batch that has been admitted, in a pass that never waits for a pipe.
  static void allow_async(TextBatch& batch);
  // Adds the memory limit that would suffice to the error of the record that follows the batch.
  RecordError add_memory_advice(const RecordError& too_long, const TextBatch& batch) const;
  void announce_spool(const SourceFileInfo& source_file);
  void finish_batch_in_order(TextBatch& batch, const InputBlock& block,
                             std::optional<RecordError> record_error);
  void check(const FilePart& part, const std::string& file_name);
  void validate_part(const FilePart& part) override;
  uint64_t lines_before_chunk(const SourceFileInfo& source_file) const;
  void add_to_summary(Summary& summary) const override { styles_.add_to_summary(summary); }

  BatchLog replay_log_;
  LongRecordBudget long_records_{engine_.plan().limits.longest_record,
                                 scan_options_.get_max_retained_bytes()};
  RecordBudget budget_{engine_.plan().limits, engine_.instruction_set()};
  std::unique_ptr<FirstPass> first_pass_;
  bool at_end_ = false;
  unsigned passes_ = 1;
  std::once_flag spool_notice_;

  OrderedSection position_section_;
  std::optional<uint64_t> total_bytes_;
  std::atomic<uint64_t> estimated_keys_{0};
  uint64_t file_lines_ = 0;
  FieldCheck fields_{scan_options_};
  ScoreKindCheck score_kinds_;
  bool warns_of_fields_ = false;
  CsvStyles styles_{scan_options_.input};
};

}  // namespace keysieve
