// The grammar of CSV and TSV, and a quick scan for the ends of rows.
#pragma once

#include "host/formats/csv/quoting.h"
#include "host/runtime/bytes.h"

namespace keysieve {

// Where a scan stands in a row.
enum class InRow : uint8_t {
  at_start,
  at_cell_start,
  in_plain_cell,
  in_quotes,
  after_quotes,
  escaped_in_plain_cell,
  escaped_in_quotes,
};

// A scan stops where a quoting that differs in these traits would find
struct Watch {
  Traits text = 0;    // other text in a cell,
  Traits layout = 0;  // or might find other cells.
};

struct RowScan {
  static constexpr size_t kNowhere = SIZE_MAX;

  size_t end = 0;  // of the last whole row before the stop
  size_t stop = kNowhere;
};

// Those of MySQL, PostgreSQL and ClickHouse, which also write \0. No writer that quotes uses them.
inline constexpr std::string_view kEscapeLetters = "bfnrtvZ";

struct Dialect {
  uint8_t delimiter;
  uint8_t terminator;
  Quoting quoting;

  // Spaces and the bytes of a byte-order mark may stand before a cell's opening quote.
  static bool is_padding(uint8_t byte) {
    return byte == ' ' || byte == 0xef || byte == 0xbb || byte == 0xbf;
  }
  static bool is_escape_letter(uint8_t byte) {
    return kEscapeLetters.contains(static_cast<char>(byte));
  }
  bool ends_cell(uint8_t byte) const {
    return byte == delimiter || byte == terminator || byte == '\r';
  }
  // Whether the text begins with \N, and its cell ends there.
  bool is_null_at(Bytes text) const {
    return text.size() > 2 && text[1] == 'N' && ends_cell(text[2]);
  }

  // It may also stop needlessly, for want of the bytes after the text.
  RowScan scan(Bytes text, InRow& state, Watch watch = {}) const;
  // For text that begins with a row.
  bool reads_like(Quoting other, Bytes text) const;
};

}  // namespace keysieve
