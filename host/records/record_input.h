// A job's input, as batches of records with their keys loaded, and the ways to write them again.
#pragma once

#include "host/engine/engine.h"
#include "host/engine/key_sequence.h"
#include "host/engine/match.h"
#include "host/records/file_part.h"
#include "host/records/id_store.h"
#include "host/records/part_writer.h"
#include "host/records/record_writer.h"
#include "host/records/scan_options.h"
#include "host/records/top_k_writer.h"

namespace keysieve {

class SplitScan;

class RecordInput : public KeySequence {
 public:
  // These go before the first scan. Whole rows are compared with those that the orders were made
  // for.
  void order_columns_by(std::shared_ptr<ColumnOrders> orders) {
    scan_options_.column_orders = std::move(orders);
  }
  const std::shared_ptr<ColumnOrders>& column_orders() const { return scan_options_.column_orders; }
  void compare_with(const Sources& other);
  // For the second of two inputs, which need not have the fields that --except names.
  void allow_lack_of_excepted() { scan_options_.may_lack_excepted = true; }
  // Gives each key of a scan a score for each rule.
  void score_by(std::vector<ScoreRule> rules);
  // Stores the field that Input::id names, if any. `option` is for error messages.
  void read_ids(std::string option);
  // Turns each key into token text, unless the mode is TokenMode::none.
  void tokenize_keys(TokenOptions options);
  // Of each field of the key, if the format has types. It also fixes the order of whole rows'
  // columns.
  virtual std::vector<TypedField> read_field_types() { return {}; }
  // Compares the key's fields by value, as these types.
  void set_field_types(std::vector<TypedField> fields) {
    scan_options_.typed_fields = std::move(fields);
  }
  // For a job whose output cannot be taken back. Files are read until each field of the key has
  // occurred; a pipe gets a notice, if records go by before one has.
  virtual void check_fields_early() {}

  virtual std::unique_ptr<RecordWriter> open_writer(const Output& output,
                                                    RecordWriter::Style style) = 0;
  virtual std::unique_ptr<PartWriter> open_parts(const std::string& directory, uint32_t parts) = 0;
  virtual std::unique_ptr<TopKWriter> open_top_k_writer(const std::string& path) = 0;

  // In place of a scan.
  virtual uint64_t count_records() = 0;

  uint64_t key_count() const override { return keys_; }
  uint64_t record_count() const { return records_; }
  const std::vector<uint64_t>& records_by_file() const { return records_by_file_; }
  // Null unless read_ids() has a field.
  const IdStore* get_ids() const { return ids_.get(); }
  // For one thread, after the scan. Without ids, `id` becomes empty.
  RecordLocation locate_record(uint64_t record, ByteBuffer& id);
  // The engine's summary, with this input's figures.
  Summary summary(std::optional<uint64_t> records_out = {}) const;
  // The same for a job that has written so many of each file's records.
  Summary summary(const std::vector<uint64_t>& written) const;

 protected:
  RecordInput(Engine& engine, const Sources& sources, std::string added_column_name);

  // For each batch of the first pass, in order. So many of the input's bytes are then read.
  void assign_positions(Batch& batch, size_t file, uint64_t bytes);
  // Null unless this process reads only a split of the input.
  SplitScan* get_split_scan() const { return split_scan_; }
  // Whether a scan may skip loading the file's keys.
  bool can_skip_keys(size_t file) const;
  virtual void read_headers() = 0;
  // Makes the checks that span files, on a part that another process has scanned.
  virtual void validate_part(const FilePart& part) = 0;
  uint64_t bytes_read() const { return bytes_; }
  virtual void add_to_summary(Summary& /*summary*/) const {}

  Engine& engine_;
  const Sources& sources_;
  ScanOptions scan_options_;

 private:
  friend class SplitScan;

  void validate_value_fields() const;

  uint64_t records_ = 0;
  uint64_t keys_ = 0;
  uint64_t bytes_ = 0;
  std::vector<uint64_t> records_by_file_;
  std::vector<uint64_t> file_ends_;  // its running sum
  std::unique_ptr<IdStore> ids_;
  SplitScan* split_scan_ = nullptr;
};

}  // namespace keysieve
