// Finds the cells of CSV and TSV rows.
#pragma once

#include <vector>

#include "host/formats/csv/dialect.h"
#include "host/simd/instruction_set.h"

namespace keysieve {

inline constexpr size_t kMaxColumns = 100'000;

// What no writer of a dialect would write. The worst come last.
enum class ParseError : uint8_t {
  none,
  unknown_escape,
  doubled_quote,  // where a backslash would be
  text_after_quote,
  lost_quote,  // the same, in a cell of several lines
};

inline constexpr std::string_view kTooManyCells = "the row has more than 100,000 cells";
inline constexpr std::string_view kNeverClosed =
    "a quote or escape in this row is never closed; if the file is whole, name its quoting with "
    "--quote none, backslash or double";

// Why a row is refused. Empty for a slight flaw, if the user has named the quoting.
std::string_view describe_parse_error(ParseError parse_error, Quote option);

struct Row {
  std::span<const Bytes> cells;  // the first ones, as they are spelled
  size_t width = 0;              // zero for a blank line
  bool escapes_line_end = false;
  bool escapes_by_letter = false;
  bool has_extra_cells = false;  // it has text past the table's last column
  bool unfinished = false;       // the text ends within quotes, or with an escaped line end
  ParseError parse_error = ParseError::none;  // the worst
  size_t wrong_at = SIZE_MAX;                 // where it first shows a flaw, or a cell too many

  bool is_wrong() const { return wrong_at != SIZE_MAX; }
};

// Reads padded text that ends with a line end.
class RowReader {
 public:
  RowReader(const Dialect& dialect, InstructionSet set, Bytes text, size_t columns = SIZE_MAX);

  size_t position() const { return position_; }
  bool at_end() const { return position_ == text_.size(); }
  uint64_t lines() const { return lines_; }

  // Keeps so many of the row's cells.
  const Row& next(size_t max_cells);

 private:
  size_t next_mark();
  bool find_marks();
  void pass_special(size_t at, size_t cell_start);
  void pass_quoted();
  void pass_escape(size_t at);
  void note(ParseError parse_error, size_t at);

  static constexpr size_t kWindow = 4 * kKiB;

  const Dialect dialect_;
  InstructionSet instruction_set_;
  Bytes text_;
  size_t columns_;
  size_t position_ = 0;
  size_t escaped_end_ = 0;  // of the last escape
  uint64_t lines_ = 0;
  Row row_;
  std::pmr::vector<Bytes> cells_{buffer_memory()};
  // Delimiters, quotes, backslashes and line ends, found a window at a time.
  size_t window_ = 0;
  size_t next_window_ = 0;
  const uint32_t* mark_ = nullptr;
  const uint32_t* marks_end_ = nullptr;
  uint32_t marks_[kWindow + 8];
};

bool is_blank_cell(Bytes cell);

Bytes decode_special_cell(Quoting quoting, Bytes cell, uint8_t*& scratch);

// A cell's text. One with escapes or doubled quotes is written to `scratch`, which has room, and
// moves it on.
inline Bytes decode_cell(Quoting quoting, Bytes cell, uint8_t*& scratch) {
  if (quoting == Quoting::none || cell.empty()) return cell;
  return decode_special_cell(quoting, cell, scratch);
}

}  // namespace keysieve
