// The text of a typed value. Equal values have the same one, whatever their width or unit, and
// saved filters and seen-sets depend on it: docs/parquet.md specifies the same.
#pragma once

#include "host/formats/arrow/column.h"

namespace keysieve {

// A null, or a NaN.
bool is_missing(Cell cell);

void append_value(Cell cell, ByteBuffer& out);
// As an element of a list: text is quoted, and a null is `null`.
void append_nested(Cell cell, ByteBuffer& out);
// An upper bound on the size that append_nested() adds.
size_t estimate_nested_bytes(Cell cell);
// "infinity" or "-infinity" for the dates and timestamps that DuckDB and PostgreSQL mean so.
// Otherwise empty.
std::string_view get_infinity_text(Cell cell);

// The column's own bytes if it has text, which are not padded, and else those of `scratch`.
inline Bytes value_text(Cell cell, ByteBuffer& scratch) {
  if (cell.column->is_text()) return cell.column->text(cell.at);
  scratch.clear();
  append_value(cell, scratch);
  return scratch.bytes();
}

// The same in a form that get_score() reads, if the value has an order. Empty if it is missing.
Bytes score_text(Cell cell, ByteBuffer& scratch);

}  // namespace keysieve
