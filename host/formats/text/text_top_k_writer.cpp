#include "host/formats/text/text_top_k_writer.h"

#include "host/formats/text/text_writer.h"
#include "host/records/top_k_rows.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

class TextTopKWriter final : public TopKWriter {
 public:
  TextTopKWriter(TextInput& input, const Sources& sources, SpillSpace& space,
                 const std::string& path)
      : input_(input),
        writer_({path, ""}, sources, {.content = RecordWriter::Content::keys}),
        rows_(space) {}

  void note(Batch& batch, SelectionMask is_first) override {
    batch.sequence_token.run_in_order(ordered_section_,
                                      [&] { writer_.head().validate_batch(TextBatch::of(batch)); });
    input_.record_filtered_for_replay(batch, is_first);
  }

  void collect(std::span<TopKEntry> top_entries) override {
    input_.rescan(
        [&](Batch& batch) {
          batch.sequence_token.run_in_order(
              ordered_section_, [&] { collect_from(TextBatch::of(batch), top_entries); });
        },
        [&](const BatchLog::Entry& entry) {
          const uint64_t first = entry.first_key_index;
          return entry.index == 0 || !among(top_entries, first, first + entry.key_count).empty();
        });
  }

  void prepare(std::span<const TopKEntry> top_entries) override {
    if (!header_.empty() || !top_entries.empty()) writer_.append(to_bytes(writer_.head().mark()));
    writer_.append(to_bytes(header_));
    rows_.write(top_entries, writer_);
    writer_.prepare();
  }

  void commit() override { writer_.commit(); }

 private:
  void collect_from(TextBatch& batch, std::span<TopKEntry> top_entries) {
    const RecordFormatter& formatter = *batch.source_file->syntax->formatter;
    const std::string own_header = formatter.key_header(kCountName);
    if (writer_.head().is_first_header(*batch.source_file, ascii_lower(own_header)))
      header_ = own_header;
    const size_t keys = batch.keys->size();
    if (keys == 0) return;
    ByteBuffer key;
    ByteBuffer count;
    ByteBuffer row;
    size_t at = 0;
    for (TopKEntry& top_entry :
         among(top_entries, batch.get_position(0), batch.get_position(keys - 1) + 1)) {
      while (batch.get_position(at) < top_entry.position()) ++at;
      key.clear();
      count.clear();
      row.clear();
      formatter.write_key(batch, batch.get_spans()[batch.get_record_index(at)], key);
      count.append(std::to_string(top_entry.tally.count));
      formatter.add_value(kCountName, ValueKind::number, count.bytes(), key.bytes(), row);
      rows_.add(top_entry, row.bytes());
    }
  }

  OrderedSection ordered_section_;
  TextInput& input_;
  TextWriter writer_;
  TopKRows rows_;
  std::string header_;
};

}  // namespace

std::unique_ptr<TopKWriter> open_text_top_k_writer(TextInput& input, const Sources& sources,
                                                   SpillSpace& space, const std::string& path) {
  return std::make_unique<TextTopKWriter>(input, sources, space, path);
}

}  // namespace keysieve
