#include "host/records/split_scan.h"

namespace keysieve {

SplitScan::Setup SplitScan::get_setup(const RecordInput& input) {
  const ScanOptions& options = input.scan_options_;
  return {options.added_column_name,
          options.other_format,
          options.other_key_fields,
          options.may_lack_excepted,
          options.tokens,
          options.typed_fields,
          options.scores,
          options.column_orders->words()};
}

void SplitScan::merge_part(RecordInput& input, const FilePart& part) {
  input.validate_part(part);
  input.keys_ += part.keys;
  input.records_ += part.records;
  input.records_by_file_[part.file] += part.records;
  if (part.ends_file) input.bytes_ += *input.sources_.files[part.file].bytes;
}

SplitScan::SplitScan(RecordInput& input, const Setup& setup, std::vector<bool> plain_files)
    : input_(input), plain_files_(std::move(plain_files)) {
  ScanOptions& options = input.scan_options_;
  options.added_column_name = setup.added_column_name;
  options.other_format = setup.other_format;
  options.other_key_fields = setup.other_key_fields;
  options.may_lack_excepted = setup.may_lack_excepted;
  options.tokens = setup.tokens;
  options.typed_fields = setup.typed_fields;
  input.score_by(setup.scores);
  *options.column_orders = ColumnOrders::from_words(setup.column_orders).value();
  input.split_scan_ = this;
}

void SplitScan::add_batch(FilePart batch, const FirstScoreOccurrences& scores,
                          const std::function<uint64_t(size_t)>& get_line) {
  if (!parts_.empty() && parts_.back().file == batch.file) {
    FilePart& earlier = parts_.back();
    batch.records += earlier.records;
    batch.keys += earlier.keys;
    batch.lines += earlier.lines;
    batch.seen_field_mask |= earlier.seen_field_mask;
    batch.scores = std::move(earlier.scores);
    parts_.pop_back();
  }
  batch.scores.resize(input_.scan_options_.scores.size());
  for (size_t field = 0; field < scores.size(); ++field) {
    for (size_t kind = 0; kind < kScoreKinds; ++kind) {
      if (const auto& found = scores[field][kind]; found && !batch.scores[field][kind])
        batch.scores[field][kind] = {get_line(found->offset), found->text};
    }
  }
  batch.ends_file &= input_.sources_.files[batch.file].chunk.ends_file();
  parts_.push_back(std::move(batch));
}

}  // namespace keysieve
