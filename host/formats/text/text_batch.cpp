#include "host/formats/text/text_batch.h"

#include "host/formats/text/syntax.h"

namespace keysieve {

const RecordSpans& TextBatch::get_spans() {
  if (spans.text == nullptr && record_count > 0)
    split_lines(instruction_set, *source_file->syntax->terminator(), *this);
  return spans;
}

Bytes TextBatch::join(std::span<const uint32_t> indexes, ByteBuffer& joined) {
  if (indexes.empty()) return {};
  const bool may_have_blank_lines = spans.begins != nullptr && spans.ends != spans.begins + 1;
  if (indexes.size() == record_count && !may_have_blank_lines) return bytes;

  const RecordSpans all = get_spans();
  joined.clear();
  uint8_t* end = joined.ensure_capacity(bytes.size());
  in_steps(
      indexes.size(), [=](size_t i) { return all[indexes[i]]; },
      [&](size_t, Bytes record) { end = copy_padded(record, end); });
  joined.set_end(end);
  return joined.bytes();
}

void TextBatch::truncate_records(size_t count) {
  bytes = bytes.first(
      count == 0 ? 0 : static_cast<size_t>(get_spans()[count - 1].end() - bytes.begin()));
  record_count = count;
}

}  // namespace keysieve
