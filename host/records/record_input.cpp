#include "host/records/record_input.h"
#include "host/records/split_scan.h"

#include <numeric>

namespace keysieve {

RecordInput::RecordInput(Engine& engine, const Sources& sources, std::string added_column_name)
    : engine_(engine),
      sources_(sources),
      scan_options_{sources.input,
                    engine.instruction_set(),
                    std::move(added_column_name),
                    engine.plan().limits.longest_record,
                    engine.plan().limits.longest_record / 2 / engine.plan().threads,
                    sources.format_is_by_name},
      records_by_file_(sources.files.size()) {
  scan_options_.partition_columns = sources.partition_columns;
  scan_options_.key_option = sources.key_option;
  scan_options_.has_pandas_index = sources.has_pandas_index;
  scan_options_.memory_per_record_byte = engine.plan().limits.memory_per_record_byte;
}

void RecordInput::compare_with(const Sources& other) {
  if (other.bytes() == 0) return;
  scan_options_.other_format = other.input.format;
  scan_options_.other_key_fields = count_key_fields(other.input);
}

void RecordInput::validate_value_fields() const {
  const std::vector<ValueField>& fields = scan_options_.value_fields;
  if (fields.empty()) return;
  const std::string subject = fields[0].option == "--keep" ? "--keep max or min" : fields[0].option;
  const Format format = scan_options_.input.format;
  if (!has_fields(format) && !sources_.files.empty()) {
    throw UsageError(
        fmt::format("{} needs fields, and the input is read as {}; use --format csv, tsv or jsonl",
                    subject, name_of(format)));
  }
  if (scan_options_.named_fields().size() + fields.size() > kMaxKeyFields) {
    throw UsageError(fmt::format("with {}, at most {} other fields can be named", subject,
                                 kMaxKeyFields - fields.size()));
  }
}

void RecordInput::score_by(std::vector<ScoreRule> rules) {
  scan_options_.set_scores(std::move(rules));
  validate_value_fields();
}

void RecordInput::read_ids(std::string option) {
  if (sources_.input.id.empty()) return;
  const KeyField field = parse_key_fields({sources_.input.id}, option)[0];
  scan_options_.value_fields.push_back({field, std::move(option)});
  scan_options_.reads_values = true;
  validate_value_fields();
  ids_ = std::make_unique<IdStore>(engine_.spill_space(), engine_.reserve_memory_share(8));
}

RecordLocation RecordInput::locate_record(uint64_t record, ByteBuffer& id) {
  if (file_ends_.empty())
    std::partial_sum(records_by_file_.begin(), records_by_file_.end(),
                     std::back_inserter(file_ends_));
  id.clear();
  if (ids_) ids_->read(record, id);
  const auto file =
      static_cast<size_t>(std::ranges::upper_bound(file_ends_, record) - file_ends_.begin());
  return {sources_.files[file].path, record - (file_ends_[file] - records_by_file_[file]) + 1};
}

void RecordInput::tokenize_keys(TokenOptions options) {
  if (!options.is_enabled()) return;
  const Input& input = scan_options_.input;
  if (input.format == Format::jsonl && input.key.empty())
    throw UsageError(
        "to compare the words of JSON Lines, name the member that has the text with --key");
  scan_options_.tokens = options;
}

bool RecordInput::can_skip_keys(size_t file) const {
  return split_scan_ != nullptr && split_scan_->can_skip_keys(file);
}

void RecordInput::assign_positions(Batch& batch, size_t file, uint64_t bytes) {
  batch.first_key_index = keys_;
  batch.key_count = can_skip_keys(file) ? batch.record_count : batch.keys->size();
  keys_ += batch.key_count;
  batch.first_record = records_;
  records_ += batch.record_count;
  records_by_file_[file] += batch.record_count;
  bytes_ = bytes;
  if (ids_) ids_->append(batch.scratch<BatchIds>());
}

Summary RecordInput::summary(std::optional<uint64_t> records_out) const {
  Summary summary = engine_.summary();
  summary.records_in = records_;
  summary.records_out = records_out;
  summary.records_without_key = records_ - keys_;
  summary.bytes_in = bytes_;
  summary.format = name_of(scan_options_.input.format);
  add_to_summary(summary);
  summary.files.reserve(records_by_file_.size());
  for (size_t i = 0; i < records_by_file_.size(); ++i)
    summary.files.push_back({sources_.files[i].path, records_by_file_[i], std::nullopt});
  return summary;
}

Summary RecordInput::summary(const std::vector<uint64_t>& written) const {
  Summary all = summary(std::reduce(written.begin(), written.end()));
  for (size_t i = 0; i < written.size(); ++i) all.files[i].records_out = written[i];
  return all;
}

}  // namespace keysieve
