#include "host/formats/text/text_parts.h"

#include "host/formats/text/output_records.h"
#include "host/formats/text/stream_head.h"
#include "host/runtime/sharded_section.h"

namespace keysieve {
namespace {

constexpr size_t kLargestPartBuffer = 256 * kKiB;

std::string part_extension(const Sources& sources) {
  const Format format = sources.input.format;
  std::string own = sources.files.empty() ? "" : get_inner_extension(sources.files[0].path);
  if (!own.empty()) return own;
  if (format == Format::lines) return "txt";
  return format == Format::binary ? "bin" : name_of(format);
}

class TextParts final : public PartWriter {
 public:
  TextParts(const Plan& plan, const Sources& sources, const std::string& directory, uint32_t parts)
      : PartWriter(directory, sources.permissions, parts, part_extension(sources)),
        adds_partition_columns_(!sources.partition_columns.empty()),
        head_(sources.input),
        sharded_section_(parts, plan.threads),
        filled_(parts),
        begun_(parts),
        buffer_bytes_(std::min(plan.host_bytes / 2 / parts, kLargestPartBuffer)),
        buffers_(parts * (buffer_bytes_ + kPadding), Pages::Size::small) {}

  void write(Batch& any, std::span<const uint32_t> parts) override {
    TextBatch& batch = TextBatch::of(any);
    const RecordFormatter& formatter = *batch.source_file->syntax->formatter;
    ByteBuffer header;
    std::string_view mark;
    batch.sequence_token.run_in_order(header_section_, [&] {
      if (std::exchange(file_, batch.source_file->index) != batch.source_file->index &&
          head_.is_first_header(*batch.source_file, formatter.layout())) {
        header.append(formatter.header("", adds_partition_columns_));
      }
      head_.validate_batch(batch);
      mark = head_.mark();
    });
    auto& sorted = batch.scratch<Sorted>().records;
    sorted.sort(
        parts.size(), filled_.size(), [=](size_t i) { return parts[i]; },
        [](size_t i) { return static_cast<uint32_t>(i); });
    const OutputRecords records(batch, adds_partition_columns_);
    sharded_section_.for_each_shard_range(batch.sequence_token, [&](size_t first, size_t last) {
      for (size_t part = first; part < last; ++part) {
        if (header.size() == 0 && sorted[part].empty()) continue;
        if (std::exchange(begun_[part], 1) == 0) append(part, to_bytes(mark));
        if (header.size() > 0) add(part, header.bytes());
        for (const uint32_t record : sorted[part]) add(part, records[record]);
      }
    });
  }

  void prepare() override {
    for (size_t part = 0; part < filled_.size(); ++part) flush(part);
  }

 private:
  struct Sorted {
    CountingSort<uint32_t> records;
  };

  // The record is padded.
  void add(size_t part, Bytes record) {
    if (filled_[part] + record.size() > buffer_bytes_) flush(part);
    if (record.size() > buffer_bytes_) return append(part, record);
    copy_padded(record, buffer(part) + filled_[part]);
    filled_[part] += record.size();
  }

  uint8_t* buffer(size_t part) const { return buffers_.data() + part * (buffer_bytes_ + kPadding); }
  void flush(size_t part) { append(part, {buffer(part), std::exchange(filled_[part], 0)}); }

  bool adds_partition_columns_;
  OrderedSection header_section_;
  StreamHead head_;
  std::optional<size_t> file_;
  ShardedSection sharded_section_;
  std::vector<size_t> filled_;
  std::vector<uint8_t> begun_;
  size_t buffer_bytes_;
  Pages buffers_;
};

}  // namespace

std::unique_ptr<PartWriter> open_text_parts(const Plan& plan, const Sources& sources,
                                            const std::string& directory, uint32_t parts) {
  return std::make_unique<TextParts>(plan, sources, directory, parts);
}

}  // namespace keysieve
