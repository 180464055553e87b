// Batches that are the row groups of Parquet files. A pass reads only the columns of the key.
#pragma once

#include "host/formats/arrow/column.h"
#include "host/formats/arrow/error_location.h"
#include "host/formats/arrow/key_layout.h"
#include "host/formats/parquet/group_memory.h"
#include "host/formats/parquet/parquet_dataset.h"

namespace keysieve {

// What the batches of one file share.
struct OpenParquet {
  std::mutex opening;
  std::unique_ptr<const ParquetFile> file;  // null for an empty one
  std::optional<KeyLayout> key;
};

// A batch's place, which it keeps among its scratch.
struct GroupAt {
  static GroupAt& of(Batch& batch) { return batch.scratch<GroupAt>(); }

  // For the message of an error that the call throws.
  template <class Call>
  auto placed(Call call) const {
    return with_error_location(
        [&] {
          return fmt::format("{}, row group {}", dataset->name_of(group->file), group->index + 1);
        },
        call);
  }

  const ParquetDataset* dataset = nullptr;
  const ParquetDataset::Group* group = nullptr;
  bool ends_file = false;
  std::shared_ptr<OpenParquet> open;
  GroupMemory memory;
};

// Of what ParquetFile::read() gives.
std::vector<Column> columns_read(const ArrowSchema& schema, const ArrowArray& array,
                                 std::span<const FieldPath> paths);

class ParquetInput final : public RecordInput {
 public:
  ParquetInput(Engine& engine, const ParquetDataset& dataset, std::string added_column_name);

  std::unique_ptr<RecordWriter> open_writer(const Output& output,
                                            RecordWriter::Style style) override;
  std::unique_ptr<PartWriter> open_parts(const std::string& directory, uint32_t parts) override;
  std::unique_ptr<TopKWriter> open_top_k_writer(const std::string& path) override;
  void read_headers() override;
  std::vector<TypedField> read_field_types() override;
  uint64_t count_records() override { return dataset_.rows(); }

  void scan(const Callback& visit, const Pause& pause = {}) override;
  bool at_end() const override { return first_keys_.size() > dataset_.groups().size(); }
  void record_for_replay(Batch& batch, const SequenceToken& sequence_token) override;
  void replay(const Callback& visit) override;
  void replay_from(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                   bool needs_keys) override;
  uint64_t estimate_distinct_keys() const override;
  uint64_t estimated_key_count() const override { return dataset_.rows(); }

  // Visits the scanned batches for whose first and end position `requested` holds, as replay_from()
  // does.
  void rescan(const std::function<void(Batch&, size_t)>& visit,
              const std::function<bool(uint64_t, uint64_t)>& requested);

 private:
  // Returns whether to go on.
  using Step = std::function<bool(Batch&, size_t group)>;

  void run(size_t first, size_t end, const std::function<bool(size_t)>& requested,
           const Step& step);
  // Opens each file, and calls visit(layout, schema).
  void for_each_key_layout(
      const std::function<void(const KeyLayout&, const ArrowSchema&)>& visit) const;
  void open(Batch& batch, size_t group);
  void load_keys(Batch& batch, const OnKeys& on_keys) const;
  void read_again(Batch& batch, size_t group, bool needs_keys);
  void begin_pass();
  void replay_groups(const std::function<void(Batch&, size_t)>& visit, uint64_t skipped,
                     bool needs_keys);
  uint64_t row_number(const ParquetDataset::Group& group, size_t offset) const;
  [[noreturn]] void fail_at(size_t file, uint64_t row, const RecordError& fault) const;
  void finish_batch_in_order(Batch& batch);
  void validate_part(const FilePart& part) override;

  const ParquetDataset& dataset_;
  std::vector<uint64_t> first_keys_{0};  // of each scanned group, and of the next
  std::atomic<size_t> first_held_{SIZE_MAX};
  unsigned passes_ = 1;
  ScoreKindCheck score_kinds_;
  OrderedSection resolving_;
  OrderedSection position_section_;
  OrderedSection ending_;
};

}  // namespace keysieve
