#include "host/records/field_values.h"

#include <fmt/format.h>

#include "host/keys/unicode.h"
#include "host/runtime/text.h"

namespace keysieve {

void clear_field_values(Batch& batch) {
  batch.scratch<Scores>().clear();
  auto& ids = batch.scratch<BatchIds>();
  ids.text.clear();
  ids.ends.clear();
}

FieldValues::FieldValues(const ScanOptions& scan_options, Batch& batch, size_t max_records)
    : scan_options_(scan_options),
      scores_(batch.scratch<Scores>()),
      ids_(batch.scratch<BatchIds>()) {
  scores_.begin(scan_options.scores.size(), max_records);
}

void FieldValues::add_id(Bytes text, size_t offset) {
  if (text.size() > kMaxIdBytes) {
    throw RecordError(offset,
                      fmt::format("the id {} is longer than {} bytes; name another field with --id",
                                  quote(to_text(text), 60), with_commas(kMaxIdBytes)));
  }
  if (!is_strict_utf8(text)) {
    throw RecordError(offset, fmt::format("the id {} is not UTF-8; name its encoding with "
                                          "--encoding NAME, or another field with --id",
                                          quote(to_text(text), 60)));
  }
  ids_.text.append(text);
  ids_.ends.push_back(ids_.text.size());
}

void set_key_scores(const ScanOptions& scan_options, Batch& batch) {
  batch.scores = scan_options.reads_values && !scan_options.scores.empty()
                     ? batch.scratch<Scores>().of_keys(batch.key_record_indexes)
                     : nullptr;
}

}  // namespace keysieve
