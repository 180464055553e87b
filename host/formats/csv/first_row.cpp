#include "host/formats/csv/first_row.h"

#include <fmt/format.h>

#include "host/runtime/text.h"

namespace keysieve {
namespace {

constexpr std::string_view kTooLong =
    "the header is longer than 1 MiB; check its quotes and line ends";

class FirstRowReader {
 public:
  FirstRowReader(FilePrefix& prefix, const CsvShape& shape) : prefix_(prefix), shape_(shape) {
    prefix_.peek_line();
    copy_text();
  }

  bool may_divide(char delimiter, const FirstRow& otherwise) const {
    return !otherwise.problem.empty() || otherwise.text.contains(delimiter);
  }

  FirstRow read_with(char delimiter) {
    FirstRow row{shape_};
    row.shape.delimiter = static_cast<uint8_t>(delimiter);
    row.quoting.live = row.shape.quotings();
    for (size_t settled = 0; row.problem.empty() && row.text.empty();) {
      const Dialect dialect = row.shape.dialect(row.shape.get_best_candidate(row.quoting.live));
      RowReader rows(dialect, shape_.set, whole_lines());
      if (rows.at_end() || rows.next(0).unfinished) {
        // Another quoting may end the row sooner.
        if (rows.position() > 0 && settled == 0) {
          settled = choose_quoting_at(0, row);
        } else if (text_.size() > kLongestHeader || !read_more()) {
          row.problem = at_end_ ? kNeverClosed : kTooLong;
        }
        continue;
      }
      const Bytes spelled = text_.bytes().first(rows.position());
      InRow state = InRow::at_start;
      const size_t stop =
          dialect.scan(spelled, state, {row.quoting.live.differences_from(dialect.quoting)}).stop;
      if (stop == RowScan::kNowhere) {
        take_cells(spelled, row);
      } else {
        settled = choose_quoting_at(stop, row);
      }
    }
    return row;
  }

  // One of several delimiters that divide the row. Without a header only the rows' likeness shows
  // a delimiter, so a comma stands unless another fits every row.
  FirstRow choose_among(std::vector<FirstRow>& rows, std::optional<FirstRow>& undivided) {
    for (size_t lines_end = 0;;) {
      const Sample sample = sample_from(0);
      // A pipe's comma is taken as soon as a row speaks for it.
      const size_t next = to_text(sample.text)
                              .find(static_cast<char>(shape_.terminator),
                                    std::max(2 * lines_end, rows[0].text.size()));
      if (shape_.is_pipe && rows[0].shape.delimiter == ',' && next != std::string_view::npos) {
        lines_end = next + 1;
        const std::vector<FirstRow*> best = get_best(rows, sample.text.first(lines_end), false);
        if (best.size() == 1 && best[0] == rows.data()) return std::move(rows[0]);
      } else if (sample.is_full) {
        const std::vector<FirstRow*> best = get_best(rows, sample.text, sample.at_end);
        if (best.empty()) return std::move(undivided ? *undivided : rows[0]);
        return std::move(require_at_most_one(best, sample));
      } else {
        read_more();
      }
    }
  }

 private:
  // A copy, so that a last line can be given its end.
  void copy_text() { text_.append(prefix_.text().substr(text_.size())); }

  bool read_more() {
    if (at_end_) return false;
    at_end_ = !prefix_.read_more();
    copy_text();
    if (at_end_ && text_.bytes().back() != shape_.terminator) text_.push_back(shape_.terminator);
    return true;
  }

  Bytes whole_lines() const {
    const size_t last = to_text(text_.bytes()).rfind(static_cast<char>(shape_.terminator));
    return text_.bytes().first(last + 1);
  }
  Sample sample_from(size_t at) const { return {text_.bytes(), at, shape_.terminator, at_end_}; }

  size_t choose_quoting_at(size_t at, FirstRow& row) {
    std::optional<QuotingChoice> choice;
    while (!(choice = choose_quoting(row.shape, row.quoting, sample_from(at)))) read_more();
    if (choice->outcome != QuotingChoice::Outcome::chosen)
      row.problem = describe(choice->outcome, row.shape.get_best_candidate(choice->state.live),
                             choice->other);
    row.quoting = choice->state;
    return choice->settled;
  }

  void take_cells(Bytes spelled, FirstRow& row) const {
    const Quoting quoting = row.shape.get_best_candidate(row.quoting.live);
    RowReader rows(row.shape.dialect(quoting), shape_.set, spelled);
    const Row& found = rows.next(kMaxColumns);
    row.problem = describe_parse_error(found.parse_error, shape_.option);
    if (found.width > kMaxColumns) row.problem = kTooManyCells;
    if (spelled.size() > kLongestHeader) row.problem = kTooLong;
    if (!row.problem.empty()) return;
    row.text = to_text(spelled);
    row.shape.columns = found.width;
    std::vector<uint8_t> decoded(spelled.size());
    row.cells.reserve(found.width);
    for (const Bytes cell : found.cells) {
      uint8_t* scratch = decoded.data();
      row.cells.emplace_back(to_text(decode_cell(quoting, cell, scratch)));
    }
  }

  static Fit best_fit(const FirstRow& row, Bytes text, bool at_end) {
    Fit best{0, false};
    for (Quotings rest = row.quoting.live; !rest.empty(); rest = rest.without(rest.simplest())) {
      const Fit fit = get_fit(row.shape, rest.simplest(), text, at_end);
      if (fit.rank() > best.rank()) best = fit;
    }
    return best;
  }

  std::vector<FirstRow*> get_best(std::vector<FirstRow>& rows, Bytes text, bool at_end) const {
    std::vector<FirstRow*> best;
    Fit highest{0, false};
    for (FirstRow& row : rows) {
      const Fit fit = best_fit(row, text, at_end);
      if (!shape_.has_header && !fit.exact) continue;
      if (fit.rank() > highest.rank()) best.clear();
      if (fit.rank() < highest.rank()) continue;
      highest = fit;
      best.push_back(&row);
    }
    return best;
  }

  // Among equals a header's columns decide: a name may hold a comma, but seldom many.
  FirstRow& require_at_most_one(std::vector<FirstRow*> best, const Sample& sample) const {
    const bool has_more_rows = best[0]->text.size() < sample.text.size();
    if (best[0]->shape.delimiter == ',' && !has_more_rows) return *best[0];
    const auto columns = [](const FirstRow* row) { return row->shape.columns; };
    const size_t max_columns = columns(*std::ranges::max_element(best, {}, columns));
    // Bars often divide the values within one cell.
    const auto is_widest_but_no_bar = [&](const FirstRow* row) {
      return columns(row) == max_columns && row->shape.delimiter != '|';
    };
    if (shape_.has_header && std::ranges::any_of(best, is_widest_but_no_bar))
      std::erase_if(best, [&](const FirstRow* row) { return columns(row) < max_columns; });
    if (best.size() == 1) return *best[0];
    std::string delimiters;
    for (const FirstRow* row : best) delimiters += static_cast<char>(row->shape.delimiter);
    prefix_.fail(fmt::format("any of {} could be the delimiter; name it with --delimiter",
                             quote(delimiters)));
  }

  FilePrefix& prefix_;
  const CsvShape shape_;
  ByteBuffer text_;
  bool at_end_ = false;
};

bool names_key(const FirstRow& row, const std::vector<KeyField>& key) {
  bool any = false;
  for (const KeyField& field : key) {
    if (field.number) continue;
    if (columns_named(row.cells, field.name).empty()) return false;
    any = true;
  }
  return any;
}

template <class Requested>
void prefer(std::vector<FirstRow>& rows, Requested requested) {
  if (rows.size() > 1 && std::ranges::any_of(rows, requested))
    std::erase_if(rows, std::not_fn(requested));
}

}  // namespace

FirstRow read_first_row(FilePrefix& prefix, CsvShape shape, std::string_view delimiters,
                        const std::vector<KeyField>& key) {
  FirstRowReader reader(prefix, shape);
  std::vector<FirstRow> rows;
  for (const char delimiter : delimiters) {
    if (!rows.empty() && !reader.may_divide(delimiter, rows[0])) continue;
    FirstRow row = reader.read_with(delimiter);
    if (rows.empty() || row.shape.columns > 1) rows.push_back(std::move(row));
  }
  prefer(rows, [&](const FirstRow& row) { return names_key(row, key); });
  prefer(rows, [](const FirstRow& row) {
    return row.shape.columns > 1 && has(row.quoting.live.simplest(), kQuotes);
  });
  std::optional<FirstRow> undivided;
  if (rows.size() > 1 && rows[0].shape.columns <= 1) {
    undivided = std::move(rows[0]);
    rows.erase(rows.begin());
  }
  FirstRow chosen = rows.size() == 1 && (shape.has_header || !undivided)
                        ? std::move(rows[0])
                        : reader.choose_among(rows, undivided);
  // Only a header's length is limited. No row is then taken to fit better than another.
  if (chosen.problem == kTooLong && !shape.has_header) {
    shape.columns = kMaxColumns;
    return {shape, {shape.quotings(), {}}};
  }
  if (!chosen.problem.empty()) prefix.fail(chosen.problem);
  return chosen;
}

}  // namespace keysieve
