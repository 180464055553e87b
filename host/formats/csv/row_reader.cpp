#include "host/formats/csv/row_reader.h"

#include "host/simd/lines.h"

namespace keysieve {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kEscapeMeanings = "\b\f\n\r\t\v\x1a";  // of kEscapeLetters

size_t get_padding(Bytes cell) {
  size_t size = 0;
  while (size < cell.size() && Dialect::is_padding(cell[size])) ++size;
  return size;
}

// Copies the escape that the text begins with, and returns its length. A backslash before an
// unknown letter stays.
size_t write_escaped(Bytes text, uint8_t*& out) {
  const size_t letter = kEscapeLetters.find(static_cast<char>(text[1]));
  if (letter != std::string_view::npos || text[1] == '0') {
    *out++ = text[1] == '0' ? 0 : static_cast<uint8_t>(kEscapeMeanings[letter]);
    return 2;
  }
  const bool unknown = text[1] >= 0x80 || std::isalnum(text[1]) != 0;
  *out++ = text[unknown ? 0 : 1];
  return unknown ? 1 : 2;
}

}  // namespace

std::string_view describe_parse_error(ParseError parse_error, Quote option) {
  if (parse_error == ParseError::lost_quote) {
    return "a quote is not closed: the next one is on a later line, in mid-cell; if no quote is "
           "lost, name the quoting with --quote none, backslash or double";
  }
  if (parse_error == ParseError::none || option != Quote::by_content) return "";
  if (parse_error == ParseError::text_after_quote) {
    return "a cell goes on after its closing quote; use --quote none if quotes are plain text, "
           "--quote backslash if they are escaped, or --quote double to join the pieces";
  }
  return "earlier rows escape with a backslash, and this one does not; name the quoting with "
         "--quote backslash, double or none";
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): marks_ is written before it is read
RowReader::RowReader(const Dialect& dialect, InstructionSet set, Bytes text, size_t columns)
    : dialect_(dialect), instruction_set_(set), text_(text), columns_(columns) {}

bool RowReader::find_marks() {
  while (mark_ == marks_end_) {
    window_ = next_window_;
    if (window_ == text_.size()) return false;
    const Bytes window = text_.subspan(window_, std::min(kWindow, text_.size() - window_));
    next_window_ += window.size();
    const uint8_t quote = has(dialect_.quoting, kQuotes) ? '"' : dialect_.delimiter;
    const uint8_t backslash = has(dialect_.quoting, kEscapes) ? '\\' : dialect_.delimiter;
    mark_ = marks_;
    marks_end_ =
        marks_ + find_any_of(instruction_set_, window,
                             {dialect_.delimiter, dialect_.terminator, quote, backslash}, marks_);
  }
  return true;
}

// Past the last mark, it gives the last line end again, which ends the row.
inline size_t RowReader::next_mark() {
  if (mark_ == marks_end_ && !find_marks()) {
    row_.unfinished = true;
    return text_.size() - 1;
  }
  return window_ + *mark_++ - 1;
}

void RowReader::note(ParseError parse_error, size_t at) {
  row_.parse_error = std::max(row_.parse_error, parse_error);
  row_.wrong_at = std::min(row_.wrong_at, at);
}

void RowReader::pass_escape(size_t at) {
  const uint8_t next = text_[at + 1];
  const bool is_mark = next == dialect_.delimiter || next == dialect_.terminator || next == '\\' ||
                       (next == '"' && has(dialect_.quoting, kQuotes));
  // Writers escape a line end as it is or by a letter, never both. A Windows path can look so.
  row_.escapes_line_end |= next == dialect_.terminator;
  row_.escapes_by_letter |= Dialect::is_escape_letter(next);
  if (row_.escapes_line_end && row_.escapes_by_letter) note(ParseError::unknown_escape, at);
  if (is_mark) {
    next_mark();
    lines_ += next == dialect_.terminator ? 1 : 0;
  } else if (!"0\"'\t\r\n"sv.contains(static_cast<char>(next)) &&
             (has(dialect_.quoting, kQuotes) || !Dialect::is_escape_letter(next))) {
    note(ParseError::unknown_escape, at);
  }
  escaped_end_ = at + 2;
}

void RowReader::pass_quoted() {
  const uint64_t lines_before = lines_;
  size_t at = 0;
  for (;;) {
    if (mark_ == marks_end_ && !find_marks()) return;
    at = next_mark();
    if (text_[at] != '"') {
      lines_ += text_[at] == dialect_.terminator ? 1 : 0;
      if (text_[at] == '\\' && has(dialect_.quoting, kEscapesWithin)) pass_escape(at);
      continue;
    }
    if (text_[at + 1] != '"') break;
    if (has(dialect_.quoting, kEscapesWithin)) note(ParseError::doubled_quote, at);
    next_mark();
  }
  for (++at; !dialect_.ends_cell(text_[at]); ++at) {
    if (text_[at] != ' ')
      return note(lines_ == lines_before ? ParseError::text_after_quote : ParseError::lost_quote,
                  at);
  }
}

void RowReader::pass_special(size_t at, size_t cell_start) {
  size_t before = at;
  while (before > cell_start && Dialect::is_padding(text_[before - 1])) --before;
  if (text_[at] == '"') {
    if (before == cell_start) pass_quoted();
  } else if (has(dialect_.quoting, kEscapesOutside) &&
             !(before == cell_start && dialect_.is_null_at(text_.subspan(at)))) {
    pass_escape(at);
  }
}

bool is_blank_cell(Bytes cell) {
  const std::string_view text = to_text(cell.subspan(get_padding(cell)));
  return text.empty() || text == "\"\"";
}

const Row& RowReader::next(size_t max_cells) {
  row_ = {};
  size_t count = 0;
  size_t start = position_;
  start += leading_marks(&text_[start]);
  const size_t first = start;
  const uint8_t delimiter = dialect_.delimiter;
  const uint8_t terminator = dialect_.terminator;
  for (bool more = true; more;) {
    size_t at = next_mark();
    const uint8_t mark = text_[at];
    more = mark == delimiter;
    const size_t next_start = at + 1;
    if (!more) {
      if (mark != terminator) {
        pass_special(at, start);
        more = true;
        continue;
      }
      if (mark == '\n' && at > start && text_[at - 1] == '\r' && at != escaped_end_) --at;
      if (at == first) {
        start = next_start;
        break;
      }
    }
    const Bytes cell(text_.data() + start, at - start);
    if (count < max_cells) {
      if (count == cells_.size()) cells_.emplace_back();
      cells_[count] = cell;
    }
    if (count++ >= columns_ && !is_blank_cell(cell)) {
      row_.has_extra_cells = true;
      note(ParseError::none, start);
    }
    start = next_start;
  }
  position_ = start;
  ++lines_;
  row_.width = count;
  row_.cells = {cells_.data(), std::min(count, max_cells)};
  return row_;
}

Bytes decode_special_cell(Quoting quoting, Bytes cell, uint8_t*& scratch) {
  const size_t padding = get_padding(cell);
  bool within = has(quoting, kQuotes) && padding < cell.size() && cell[padding] == '"';
  if (!within && !has(quoting, kEscapesOutside)) return cell;
  Bytes rest = within ? cell.subspan(padding + 1) : cell;
  const bool has_escapes = has(quoting, kEscapes) && to_text(rest).find('\\') < rest.size();
  if (!has_escapes && !within) return cell;
  if (!has_escapes && to_text(rest).find('"') + 1 == rest.size())
    return rest.first(rest.size() - 1);

  uint8_t* const start = scratch;
  while (!rest.empty()) {
    size_t used = 1;
    if (rest[0] == '\\' && rest.size() > 1 &&
        has(quoting, within ? kEscapesWithin : kEscapesOutside)) {
      used = write_escaped(rest, scratch);
    } else if (rest[0] == '"' && within) {
      within = rest.size() > 1 && rest[1] == '"';
      if (within) *scratch++ = rest[used++];
    } else {
      if (!has_escapes) used = std::clamp<size_t>(to_text(rest).find('"'), 1, rest.size());
      scratch = std::copy_n(rest.data(), used, scratch);
    }
    rest = rest.subspan(used);
  }
  return {start, scratch};
}

}  // namespace keysieve
