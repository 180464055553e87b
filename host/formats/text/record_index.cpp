#include "host/formats/text/record_index.h"

#include "host/formats/text/key_finder.h"
#include "host/formats/text/syntax.h"

namespace keysieve {
namespace {

// Record indexes take at most 1/256 of the input's size.
constexpr size_t kBytesPerIrregularLine = 256 * sizeof(RecordIndex::IrregularLine);
constexpr size_t kIrregularLinesInAnyBatch = 16;

}  // namespace

void RecordIndex::build(InstructionSet set, TextBatch& batch) {
  irregular_lines.clear();
  key_count = batch.keys->size();
  const size_t max_irregular_lines =
      std::max(batch.bytes.size() / kBytesPerIrregularLine, kIrregularLinesInAnyBatch);
  const std::optional<uint8_t> terminator = batch.source_file->syntax->terminator();
  is_known = terminator && batch.line_count - key_count <= max_irregular_lines;
  if (!is_known || batch.line_count == key_count) return;

  const std::span<const uint32_t> starts = line_starts(set, *terminator, batch);
  size_t record = 0;
  size_t key = 0;
  for (uint32_t line = 0; line + 1 < starts.size(); ++line) {
    if (record > 0 && starts[line] < batch.spans.ends[record - 1]) {
      irregular_lines.push_back({line, continues_record});
    } else if (record == batch.record_count || starts[line] < batch.spans.begins[record]) {
      irregular_lines.push_back({line, blank});
    } else {
      const bool has_key = key < key_count && batch.get_record_index(key) == record;
      if (!has_key) irregular_lines.push_back({line, has_no_key});
      key += has_key ? 1 : 0;
      ++record;
    }
  }
}

void RecordIndex::restore(InstructionSet set, TextBatch& batch) const {
  const std::span<const uint32_t> starts =
      line_starts(set, *batch.source_file->syntax->terminator(), batch);
  const size_t lines = starts.size() - 1;
  batch.key_record_indexes.clear();
  batch.record_count = lines;
  batch.spans = {batch.bytes.data(), starts.data(), starts.data() + 1};
  if (irregular_lines.empty()) return;

  auto& bounds = batch.scratch<RecordBounds>();
  uint32_t* begins = bounds.begins.reserve(lines);
  uint32_t* ends = bounds.ends.reserve(lines);
  uint32_t records = 0;
  auto odd = irregular_lines.begin();
  for (size_t line = 0; line < lines; ++line) {
    if (odd == irregular_lines.end() || odd->index != line) {
      batch.key_record_indexes.push_back(records);
    } else if (const Kind kind = (odd++)->kind; kind != has_no_key) {
      if (kind == continues_record) ends[records - 1] = starts[line + 1];
      continue;
    }
    begins[records] = starts[line];
    ends[records++] = starts[line + 1];
  }
  if (key_count == records) batch.key_record_indexes.clear();
  batch.record_count = records;
  batch.spans = {batch.bytes.data(), begins, ends};
}

}  // namespace keysieve
