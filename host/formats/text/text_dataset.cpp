#include "host/formats/text/text_dataset.h"

#include "host/formats/text/input_sample.h"
#include "host/formats/text/text_input.h"

namespace keysieve {
namespace {

// Decoded, folded to up to three times its size, and copied as that buffer grows.
constexpr size_t kCopiesOfAValue = 6;

// JSON paths that lie within each other put one value in a key several times.
size_t copies_for_overlap(const Input& input) {
  if (input.format != Format::jsonl) return 0;
  return kCopiesOfAValue * (deepest_overlap(parse_key_fields(input.key)) - 1);
}

size_t get_copies(const Input& input) {
  const bool is_json = input.format == Format::jsonl;
  // The members that --except leaves are listed, and copied twice to be sorted.
  if (is_json && !input.except.empty()) return 16;
  // JSON's index takes up to four times its text, and case folding and a URL's escapes three.
  if (is_json || input.settings.ignore_case || input.settings.url)
    return 8 + copies_for_overlap(input);
  return input.format == Format::lines && input.settings == KeySettings{} ? 2 : 4;
}

// Nothing if no line ends soon.
std::optional<uint64_t> next_line_start(const File& file, uint64_t from, char terminator) {
  std::vector<uint8_t> buffer(64 * kKiB);
  for (uint64_t at = from; at < from + 16 * kMiB; at += buffer.size()) {
    const size_t end = to_text(Bytes(buffer).first(file.read_at(buffer, at))).find(terminator);
    if (end != std::string_view::npos) return at + end + 1;
  }
  return std::nullopt;
}

}  // namespace

// Only the rows before a line end tell whether it ends a table's row.
std::vector<uint64_t> TextDataset::cuts(size_t file, uint64_t chunks) const {
  const Source& source = files[file];
  if (source.compressed || is_delimited(input.format)) return {};
  const DecodedFile decoded(source.path, 0, {input, [] { return kMiB; }, [] {}});
  std::vector<uint64_t> found;
  for (uint64_t chunk = 1; decoded.get_raw_data_offset() && chunk < chunks; ++chunk) {
    const uint64_t near = *source.bytes / chunks * chunk;
    const std::optional<uint64_t> cut =
        input.format == Format::binary
            ? round_down(near, sizeof(uint64_t))
            : next_line_start(*decoded.file(), near, input.nul_terminated ? '\0' : '\n');
    if (cut > (found.empty() ? 0 : found.back()) && cut < source.bytes) found.push_back(*cut);
  }
  return found;
}

void TextDataset::add_costs(InputCosts& costs) const {
  costs.make_batch = make_batch_of<TextBatch>;
  costs.can_cap_records = true;
  const auto raise = [](size_t& cost, size_t min_value) { cost = std::max(cost, min_value); };
  const std::optional<uint64_t> decoded = estimated_decoded_bytes();
  costs.estimated_bytes = decoded && costs.estimated_bytes
                              ? std::optional(*decoded + *costs.estimated_bytes)
                              : std::nullopt;
  raise(costs.copies, get_copies(input));
  raise(costs.extra_bytes_per_byte, copies_for_overlap(input));
  // Each field of a key has a length, even in a row of two bytes.
  raise(costs.extra_bytes_per_record, 2 * (std::max<size_t>(input.key.size(), 8) - 8));
  // A record's key and its output may have the partition values, each in a buffer that grows by
  // half.
  for (size_t file = 0; !partition_columns.empty() && file < files.size(); ++file)
    raise(costs.extra_bytes_per_record,
          4 * (files[file].relative.size() + 4 * partition_columns.size() + input.key.size()));
  costs.list_bytes += list_bytes;
  costs.decompresses |= may_be_compressed();
  costs.has_several_files |= files.size() > 1;
  costs.prefetch = [this](const std::stop_token& stop) { prefetch_input(*this, stop); };
  if (input.format == Format::lines && input.settings == KeySettings{} && input.encoding.empty() &&
      bytes() > 0 && !may_be_compressed())
    costs.estimate_workload = [this] { return estimate_line_workload(*this); };
}

std::unique_ptr<RecordInput> TextDataset::open_record_input(Engine& engine,
                                                            std::string added_column_name) const {
  return std::make_unique<TextInput>(engine, *this, std::move(added_column_name));
}

}  // namespace keysieve
