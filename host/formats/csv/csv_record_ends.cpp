// Where the rows of a CSV or TSV file end.
#include <fmt/format.h>

#include "host/formats/text/syntax.h"

namespace keysieve {
namespace {

// A longer row of several lines is taken for an unclosed quote.
constexpr size_t kLongestQuotedRow = 64 * kMiB;

class CsvRecordEnds final : public RecordEnds {
 public:
  CsvRecordEnds(const ScanOptions& scan_options, const CsvHeader& header)
      : RecordEnds(header.shape.terminator), scan_options_(scan_options), header_(header) {}

  size_t last_end(Bytes text, ScanState& state, bool at_end) const override {
    state.quoting = header_.get_quoting(state);
    return last_row_end(header_.shape, text, state, at_end);
  }

  void check_unfinished(Bytes record, const ScanState& state, bool at_end) const override {
    if (state.outcome != QuotingChoice::Outcome::chosen) {
      throw RecordError(
          0, describe(state.outcome, header_.shape.get_best_candidate(state.quoting.live),
                      state.other));
    }
    if (at_end) throw RecordError(0, std::string(kNeverClosed));
    const size_t longest = std::min(kLongestQuotedRow, scan_options_.longest_record);
    if (state.in_row == InRow::in_quotes && !state.waits && record.size() > longest &&
        to_text(record.first(longest)).find(static_cast<char>(header_.shape.terminator)) <
            longest) {
      throw RecordError(0, fmt::format("a quote in this row is not closed within {} MiB; if quotes "
                                       "are plain text here, use --quote none",
                                       longest / kMiB));
    }
  }

 private:
  const ScanOptions& scan_options_;
  const CsvHeader& header_;
};

}  // namespace

std::unique_ptr<RecordEnds> make_csv_record_ends(const ScanOptions& scan_options,
                                                 const CsvHeader& header) {
  return std::make_unique<CsvRecordEnds>(scan_options, header);
}

}  // namespace keysieve
