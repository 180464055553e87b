#include "host/keys/json_text.h"

#include <fmt/format.h>

#include <charconv>

#include "host/keys/unicode.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

std::optional<uint32_t> parse_unicode_escape(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u") ||
      std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr != text.data() + 6)
    return std::nullopt;
  return unit;
}

// Writes the character of the escape that begins `text`. Returns the escape's size, or 0 if it is
// invalid.
size_t decode_escape(std::string_view text, uint8_t*& out) {
  constexpr std::string_view kLetters = "n\"t\\/rbf";
  constexpr std::string_view kMeanings = "\n\"\t\\/\r\b\f";
  for (size_t i = 0; i < kLetters.size() && text.size() > 1; ++i) {
    if (text[1] != kLetters[i]) continue;
    *out++ = static_cast<uint8_t>(kMeanings[i]);
    return 2;
  }
  const std::optional<uint32_t> unit = parse_unicode_escape(text);
  if (!unit) return 0;
  const uint32_t next_unit =
      *unit / 0x400 == 0x36 ? parse_unicode_escape(text.substr(6)).value_or(0) : 0;
  const bool is_surrogate_pair = next_unit / 0x400 == 0x37;
  out = write_utf8(is_surrogate_pair ? 0x10000 + *unit % 0x400 * 0x400 + next_unit % 0x400 : *unit,
                   out);
  return is_surrogate_pair ? 12 : 6;
}

[[noreturn]] void fail_as_invalid_escape(std::string_view text) {
  fail_as_invalid_json(text.starts_with("\\u") ? "\\u needs four hex digits"
                                               : quote(text.substr(0, 2)) + " is no escape");
}

void unescape(Bytes spelled, bool is_strict, ByteBuffer& out) {
  uint8_t* end = out.ensure_capacity(spelled.size());
  for (std::string_view rest = to_text(spelled); !rest.empty();) {
    const auto plain = static_cast<uint32_t>(std::min(rest.find('\\'), rest.size()));
    end = copy_padded(to_bytes(rest).first(plain), end);
    rest.remove_prefix(plain);
    if (rest.empty()) break;
    const size_t size = decode_escape(rest, end);
    if (size == 0 && is_strict) fail_as_invalid_escape(rest);
    if (size == 0) *end++ = '\\';
    rest.remove_prefix(std::max<size_t>(size, 1));
  }
  out.set_end(end);
}

// Returns the offset of the quote that closes the string at `begin`, or npos.
size_t find_closing_quote(std::string_view text, size_t begin) {
  size_t end = text.find(text[begin], begin + 1);
  // A quote is escaped if an odd number of backslashes precede it.
  while (end < text.size() && (end - text.find_last_not_of('\\', end - 1)) % 2 == 0)
    end = text.find(text[begin], end + 1);
  return end;
}

}  // namespace

std::string_view trim_json_spaces(std::string_view text) {
  return to_text(trim_white_space(to_bytes(text)));
}

bool has_json_member(std::string_view object, std::string_view name) {
  if (!object.contains(name) && !object.contains('\\')) return false;
  bool has_member = false;
  for_each_json_child(object, [&](std::string_view spelled_name, auto) {
    if (spelled_name.size() < 2) return;
    spelled_name = spelled_name.substr(1, spelled_name.size() - 2);
    ByteBuffer unescaped;
    if (spelled_name.contains('\\')) {
      append_leniently_unescaped(to_bytes(spelled_name), unescaped);
      spelled_name = to_text(unescaped.bytes());
    }
    has_member |= spelled_name == name;
  });
  return has_member;
}

void fail_as_invalid_json(std::string_view reason) {
  throw Error(fmt::format("it is not valid JSON ({}); JSON Lines has one whole value on each line",
                          reason));
}

void append_unescaped(Bytes spelled, ByteBuffer& out) { unescape(spelled, true, out); }

void append_leniently_unescaped(Bytes spelled, ByteBuffer& out) { unescape(spelled, false, out); }

void validate_escapes(std::string_view spelled) {
  for (size_t at = spelled.find('\\'); at < spelled.size(); at = spelled.find('\\', at)) {
    uint8_t character[4];
    uint8_t* out = character;
    const size_t size = decode_escape(spelled.substr(at), out);
    if (size == 0) fail_as_invalid_escape(spelled.substr(at));
    at += size;
  }
}

void append_quoted(std::string_view text, ByteBuffer& out) {
  const auto needs_escape = [](char byte) { return byte == '"' || byte == '\\'; };
  const auto escape_count = static_cast<size_t>(std::ranges::count_if(text, needs_escape));
  uint8_t* end = out.ensure_capacity(text.size() + escape_count + 2);
  *end++ = '"';
  if (escape_count == 0) {
    end = std::ranges::copy(to_bytes(text), end).out;
  } else {
    for (const char byte : text) {
      if (needs_escape(byte)) *end++ = '\\';
      *end++ = static_cast<uint8_t>(byte);
    }
  }
  *end++ = '"';
  out.set_end(end);
}

bool for_each_json_child(std::string_view container,
                         const std::function<void(std::string_view, std::string_view)>& visit) {
  const bool is_object = container.starts_with('{');
  if (!(is_object || container.starts_with('[')) || !container.ends_with(is_object ? '}' : ']'))
    return false;
  std::string_view name;
  size_t depth = 0;
  for (size_t at = 1, begin = 1; at < container.size(); ++at) {
    const char byte = container[at];
    const bool is_last = at + 1 == container.size();
    if (byte == '"' || byte == '\'') {
      at = find_closing_quote(container, at);
      if (at == std::string_view::npos) return false;
    } else if (byte == '[' || byte == '{') {
      ++depth;
    } else if (!is_last && (byte == ']' || byte == '}')) {
      if (depth-- == 0) return false;
    } else if (depth == 0 &&
               (is_last || byte == ',' || (byte == ':' && is_object && name.empty()))) {
      const std::string_view item = trim_json_spaces(container.substr(begin, at - begin));
      begin = at + 1;
      if (byte == ':') {
        name = item;
      } else if (!item.empty() || !name.empty()) {
        visit(std::exchange(name, {}), item);
      }
    }
  }
  return depth == 0;
}

}  // namespace keysieve
