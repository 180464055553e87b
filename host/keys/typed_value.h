// Compares a typed Parquet value with its spelling in a text file. Both are reduced to one
// canonical text, so that 58 equals 58.0, and a timestamp equals any ISO 8601 form of it.
#pragma once

#include <string>

#include "host/runtime/bytes.h"

namespace keysieve {

// Text has no standard spelling of `other` types, such as lists and durations.
enum class ValueType : uint8_t {
  text,
  integer,
  decimal,
  float32,
  float64,
  boolean,
  temporal,
  other
};

struct TypedField {
  std::string name;
  ValueType type = ValueType::text;
};

std::string_view get_type_name(ValueType type);

// Returns false, having appended nothing, if `text` is no value of `type`. NaN becomes an empty
// text.
bool append_canonical_value(ValueType type, std::string_view text, ByteBuffer& out);

}  // namespace keysieve
