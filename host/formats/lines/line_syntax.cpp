// Records that are their own keys: lines.
#include "host/formats/text/syntax.h"

namespace keysieve {
namespace {

class LineFinder final : public KeyFinder {
 public:
  LineFinder(const ScanOptions& scan_options, uint8_t terminator)
      : scan_options_(scan_options), terminator_(terminator) {}

  void find(TextBatch& batch) const override {
    const KeySettings& settings = scan_options_.input.settings;
    const bool are_keys = settings == KeySettings{} && !scan_options_.tokens.is_enabled() &&
                          scan_options_.typed_fields.empty();
    // Lines that end in CR are also checked for a stray LF.
    if (are_keys && terminator_ != '\r') {
      if (const std::optional<size_t> count =
              batch.keys->try_load_lines(batch.bytes, terminator_)) {
        batch.line_count = batch.record_count = *count;
        batch.instruction_set = scan_options_.instruction_set;
        return;
      }
    }
    const TextKeys lines = split_lines(scan_options_.instruction_set, terminator_, batch);
    if (are_keys) return batch.keys->load_packed(lines, batch.line_count);
    if (settings.type != KeyType::text && !settings.trim)
      return load_decimal_keys(scan_options_, lines, batch.line_count, batch, batch.spans.begins);
    KeyPacker packer = make_packer(scan_options_, batch);
    packer.add_lines(lines, batch.line_count);
    packer.finish();
  }

 private:
  const ScanOptions& scan_options_;
  uint8_t terminator_;
};

class LineFormatter final : public RecordFormatter {
 public:
  // Without a CR or a byte-order mark, which are no part of the key.
  void write_key(TextBatch& /*batch*/, Bytes record, ByteBuffer& out) const override {
    const std::array<uint32_t, 2> starts{0, static_cast<uint32_t>(record.size())};
    const KeySpan key = TextKeys{record.data(), starts.data(), record.back() != 0}[0];
    out.append(Bytes(key.bytes, key.size));
    out.push_back(record.back());
  }
};

}  // namespace

Syntax read_line_syntax(const ScanOptions& scan_options, FilePrefix& prefix) {
  prefix.detect_cr_terminator();
  return {std::make_unique<RecordEnds>(prefix.terminator()),
          std::make_unique<LineFinder>(scan_options, prefix.terminator()),
          std::make_unique<LineFormatter>()};
}

}  // namespace keysieve
