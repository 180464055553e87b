// CSV and TSV: the header, then the rows. The quoting must not depend on how the text arrives, and
// the scan that cuts blocks must agree with the reader that finds cells.
#include <vector>

#include "host/formats/csv/csv_header.h"
#include "host/formats/csv/row_scanner.h"
#include "tests/fuzz/fuzz.h"

namespace keysieve {
namespace {

class Chunks final : public ByteStream {
 public:
  Chunks(Bytes text, size_t chunk) : text_(text), chunk_(chunk) {}

  size_t read_some(MutableBytes into) override {
    const size_t count = std::min({into.size(), text_.size(), chunk_});
    std::copy_n(text_.begin(), count, into.begin());
    text_ = text_.subspan(count);
    return count;
  }
  bool ready() override { return true; }

 private:
  Bytes text_;
  size_t chunk_;
};

struct Scanned {
  size_t end = 0;
  ScanState state;
};

// As the cutter does: a scan that waits is given its row again.
Scanned scan_in_chunks(const CsvHeader& header, Bytes text, size_t chunk) {
  Scanned scanned{0, {.quoting = header.quoting}};
  auto& [end, state] = scanned;
  for (size_t at = 0; at < text.size(); at += chunk) {
    const size_t until = std::min(at + chunk, text.size());
    const size_t found = last_row_end(header.shape, text.subspan(at, until - at), state, false);
    if (found > 0) end = at + found;
    if (state.waits && state.outcome == QuotingChoice::Outcome::chosen) {
      state = state.restarted();
      end +=
          last_row_end(header.shape, text.subspan(end, until - end), state, until == text.size());
    }
  }
  return scanned;
}

struct Parsed {
  std::vector<std::vector<std::string>> rows;
  bool is_wrong = false;

  bool operator==(const Parsed&) const = default;
};

// Up to the first row that would be refused.
Parsed parse(const CsvShape& shape, Quoting quoting, Bytes text) {
  Parsed parsed;
  std::vector<uint8_t> scratch(text.size());
  for (RowReader reader(shape.dialect(quoting), shape.set, text,
                        shape.has_header ? shape.columns : SIZE_MAX);
       !reader.at_end();) {
    const Row& row = reader.next(kMaxColumns);
    parsed.is_wrong =
        row.has_extra_cells || !describe_parse_error(row.parse_error, shape.option).empty();
    if (parsed.is_wrong) break;
    require(!row.unfinished);
    std::vector<std::string>& cells = parsed.rows.emplace_back();
    for (const Bytes cell : row.cells) {
      uint8_t* free = scratch.data();
      cells.emplace_back(to_text(decode_cell(quoting, cell, free)));
    }
  }
  return parsed;
}

void check_rows(const CsvHeader& header, Bytes rows, size_t chunk) {
  if (rows.empty()) return;
  ByteBuffer padded;
  padded.append(rows);
  if (rows.back() != header.shape.terminator) padded.push_back(header.shape.terminator);
  const Bytes text = padded.bytes();
  const Scanned whole = scan_in_chunks(header, text, text.size());
  const Scanned chunks = scan_in_chunks(header, text, chunk);
  const Quotings live = whole.state.quoting.live;
  const Parsed parsed = parse(header.shape, live.simplest(), text.first(whole.end));
  require(parsed ==
          parse(header.shape, header.shape.get_best_candidate(live), text.first(whole.end)));
  require(parsed ==
          parse(header.shape, chunks.state.quoting.live.simplest(), text.first(chunks.end)));
  if (!parsed.is_wrong && whole.end == text.size()) require(whole.state == chunks.state);
}

void fuzz(Bytes input) {
  // Options are taken from the end of the input, one byte each.
  const auto take_option = [&](unsigned value_count) -> unsigned {
    if (input.empty()) return 0;
    return std::exchange(input, input.first(input.size() - 1)).back() % value_count;
  };
  const auto take_flag = [&] { return take_option(2) == 1; };
  ScanOptions scan_options;
  scan_options.instruction_set = best_or_baseline(take_flag());
  scan_options.input.format = take_flag() ? Format::csv : Format::tsv;
  scan_options.input.header = take_flag();
  scan_options.input.nul_terminated = take_flag();
  scan_options.input.skip = take_option(3);
  scan_options.input.quote = static_cast<Quote>(take_option(4));
  for (const char* field : {"a", "2"}) {
    if (take_flag()) scan_options.input.key.emplace_back(field);
  }
  scan_options.key = parse_key_fields(scan_options.input.key);
  if (take_flag()) scan_options.added_column_name = "b";
  if (take_flag()) scan_options.column_orders->get_column_permutation({"b", "a", "a"});
  const bool is_pipe = take_flag();
  const size_t chunk = 1 + take_option(256);
  const std::vector<uint8_t> text(input.begin(), input.end());
  BufferedStream stream(std::make_unique<Chunks>(text, chunk));
  FilePrefix top(stream, {"input", "input", is_pipe}, scan_options.terminator());
  unless_refused([&] {
    const CsvHeader header = read_csv_header(scan_options, top);
    check_rows(header, Bytes(text).subspan(stream.position()), chunk);
  });
}

}  // namespace
}  // namespace keysieve

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  keysieve::fuzz({bytes, size});
  return 0;
}
