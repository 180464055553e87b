// Reads the structure and the strings of JSON text without a parser.
#pragma once

#include <functional>

#include "host/runtime/bytes.h"

namespace keysieve {

// Appends the text of a string, given the padded bytes between its quotes. Throws Error for an
// invalid escape.
void append_unescaped(Bytes spelled, ByteBuffer& out);
// As append_unescaped(), but an invalid escape stays as it is.
void append_leniently_unescaped(Bytes spelled, ByteBuffer& out);
// Throws as append_unescaped() would.
void validate_escapes(std::string_view spelled);

// Appends `text` in quotes, with only `"` and `\` escaped. This is the form of a string within a
// key.
void append_quoted(std::string_view text, ByteBuffer& out);

std::string_view trim_json_spaces(std::string_view text);

// Calls visit(name, value) for each member of an object or element of an array, both as spelled,
// and with an empty name for an element. Strings may have single quotes, as in Python. Returns
// false, possibly after some calls, unless `container` is one array or object with balanced
// brackets.
bool for_each_json_child(
    std::string_view container,
    const std::function<void(std::string_view name, std::string_view value)>& visit);

// Whether the padded `object` has a member of this name at its top level.
bool has_json_member(std::string_view object, std::string_view name);

[[noreturn]] void fail_as_invalid_json(std::string_view reason);

}  // namespace keysieve
