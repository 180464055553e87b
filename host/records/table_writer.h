// Writes a table that a job has made, and that is no version of its input.
#pragma once

#include <functional>
#include <variant>

#include "host/runtime/bytes.h"

namespace keysieve {

struct TableColumn {
  enum class Type { text, integer, real };

  std::string_view name;  // needs no quotes or escapes
  Type type;
};

// A null, or a value of the column's type. Text is UTF-8.
using TableValue = std::variant<std::monostate, std::string_view, int64_t, double>;

class TableWriter {
 public:
  using Sink = std::function<void(Bytes)>;

  virtual ~TableWriter() = default;

  virtual void write_row(std::span<const TableValue> values) = 0;
  virtual void finish() = 0;
};

}  // namespace keysieve
