// Lets several processes scan one input, a split each. A scan of a split skips the checks that span
// files, and lists what it found. The client merges those lists, and makes the checks.
#pragma once

#include "host/records/record_input.h"

namespace keysieve {

class SplitScan {
 public:
  // What the job has set on the client's input, in a form that can be serialized.
  struct Setup {
    std::string added_column_name;
    std::optional<Format> other_format;
    size_t other_key_fields = 0;
    bool may_lack_excepted = false;
    TokenOptions tokens;
    std::vector<TypedField> typed_fields;
    std::vector<ScoreRule> scores;
    std::vector<uint64_t> column_orders;
  };

  // On the client. read_headers() fixes the column order, and so comes before get_setup().
  static void read_headers(RecordInput& input) { input.read_headers(); }
  static Setup get_setup(const RecordInput& input);
  // Call it for each part of each split, in order. Throws as a scan would.
  static void merge_part(RecordInput& input, const FilePart& part);

  // On a worker: applies to the scans of `input` while it lives. Those need not load the keys of
  // `plain_files`, in which each line is a record with a key.
  SplitScan(RecordInput& input, const Setup& setup, std::vector<bool> plain_files = {});
  SplitScan(const SplitScan&) = delete;
  SplitScan& operator=(const SplitScan&) = delete;
  ~SplitScan() { input_.split_scan_ = nullptr; }

  bool can_skip_keys(size_t file) const { return file < plain_files_.size() && plain_files_[file]; }
  // A format calls it for each batch, in order. get_line(offset) locates a score.
  void add_batch(FilePart batch, const FirstScoreOccurrences& scores,
                 const std::function<uint64_t(size_t)>& get_line);
  const std::vector<FilePart>& get_parts() const { return parts_; }

 private:
  RecordInput& input_;
  std::vector<bool> plain_files_;
  std::vector<FilePart> parts_;
};

}  // namespace keysieve
