#include "host/formats/arrow/value_text.h"

#include <fmt/compile.h>

#include <charconv>
#include <chrono>
#include <cmath>

#include "host/engine/read_limits.h"
#include "host/keys/json_text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

using enum Column::Kind;

constexpr int64_t kDaySeconds = 86'400;
constexpr size_t kLongestNumber = 400;  // a double in full

template <class... Format>
void append_chars(ByteBuffer& out, Format... format) {
  char* const begin = reinterpret_cast<char*>(out.ensure_capacity(kLongestNumber));
  out.extend(
      static_cast<size_t>(std::to_chars(begin, begin + kLongestNumber, format...).ptr - begin));
}

template <class Format, class... Values>
void append_formatted(ByteBuffer& out, Format format, Values... values) {
  char* const begin = reinterpret_cast<char*>(out.ensure_capacity(kLongestNumber));
  out.extend(static_cast<size_t>(fmt::format_to(begin, format, values...) - begin));
}

template <class T>
T read_as(Bytes bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

double floating_at(Cell cell) {
  const Bytes bytes = cell.column->fixed(cell.at);
  if (bytes.size() == 2) return static_cast<double>(read_as<_Float16>(bytes));
  return bytes.size() == 4 ? read_as<float>(bytes) : read_as<double>(bytes);
}

void append_floating(double value, ByteBuffer& out) {
  if (std::isnan(value)) return out.append("nan");
  append_chars(out, value == 0 ? 0 : value, std::chars_format::fixed);
}

// Moves the point of the digits from `start` on, and drops the zeros that say nothing.
void scale_digits(size_t start, int scale, ByteBuffer& out) {
  std::string digits(to_text(out.bytes().subspan(start)));
  out.truncate(start);
  if (digits == "0") return out.append(digits);
  for (; scale > 0 && digits.ends_with('0'); --scale) digits.pop_back();
  if (scale <= 0) return out.append(digits.append(static_cast<size_t>(-scale), '0'));
  const auto places = static_cast<size_t>(scale);
  if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
  out.append(digits.insert(digits.size() - places, "."));
}

// Of a little-endian integer in two's complement, of up to 256 bits.
void append_scaled(Bytes number, int scale, ByteBuffer& out) {
  constexpr uint64_t kGroup = 1'000'000'000'000'000'000;
  const bool is_negative = number.back() >= 0x80;
  std::array<uint64_t, 4> limbs{};
  limbs.fill(is_negative ? UINT64_MAX : 0);
  std::memcpy(limbs.data(), number.data(), number.size());
  if (is_negative) {
    out.push_back('-');
    for (bool carry = true; uint64_t& limb : limbs)
      carry = __builtin_add_overflow(~limb, carry, &limb);
  }
  std::array<uint64_t, 4> groups{};
  size_t count = 0;
  while ((limbs[1] | limbs[2] | limbs[3]) != 0) {
    uint64_t& rest = groups[count++];
    for (size_t i = limbs.size(); i-- > 0;) {
      const __uint128_t both = __uint128_t{rest} << 64 | limbs[i];
      limbs[i] = static_cast<uint64_t>(both / kGroup);
      rest = static_cast<uint64_t>(both % kGroup);
    }
  }
  const size_t start = out.size();
  append_chars(out, limbs[0]);
  while (count > 0) append_formatted(out, FMT_COMPILE("{:018}"), groups[--count]);
  scale_digits(start, scale, out);
}

// The quotient, rounded down, and what is left.
std::pair<int64_t, int64_t> divide(int64_t value, int64_t by) {
  const int64_t rest = value % by;
  return rest < 0 ? std::pair(value / by - 1, rest + by) : std::pair(value / by, rest);
}

int64_t ticks_a_second(int scale) {
  return std::array<int64_t, 4>{1, 1'000, 1'000'000, 1'000'000'000}[static_cast<size_t>(scale / 3)];
}

// The calendar repeats every 400 years, and the library's ends after 32,767.
void append_date(int64_t days, ByteBuffer& out) {
  const auto [eras, rest] = divide(days, 146'097);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(rest))};
  append_formatted(out, FMT_COMPILE("{:04}-{:02}-{:02}"), 400 * eras + int{date.year()},
                   unsigned{date.month()}, unsigned{date.day()});
}

void append_time(int64_t ticks, int scale, ByteBuffer& out) {
  const auto [seconds, fraction] = divide(ticks, ticks_a_second(scale));
  append_formatted(out, FMT_COMPILE("{:02}:{:02}:{:02}"), seconds / 3600, seconds / 60 % 60,
                   seconds % 60);
  if (fraction == 0) return;
  append_formatted(out, FMT_COMPILE(".{:09}"), fraction * ticks_a_second(9 - scale));
  while (out.bytes().back() == '0') out.truncate(out.size() - 1);
}

void append_instant(const Column& column, int64_t ticks, ByteBuffer& out) {
  if (column.width() == 4) return append_date(ticks, out);
  const auto [days, within] = divide(ticks, kDaySeconds * ticks_a_second(column.scale()));
  append_date(days, out);
  if (column.kind() == date && within == 0) return;
  out.push_back('T');
  append_time(within, column.scale(), out);
  if (column.has_zone()) out.push_back('Z');
}

void append_interval(Bytes bytes, ByteBuffer& out) {
  const auto part = [&](size_t index) { return read_as<int32_t>(bytes.subspan(4 * index)); };
  const bool is_whole = bytes.size() == 16;
  const bool is_days = bytes.size() == 8;
  append_formatted(out, FMT_COMPILE("P{}M{}DT"), is_days ? 0 : part(0),
                   is_whole  ? part(1)
                   : is_days ? part(0)
                             : 0);
  bytes.size() == 4 ? out.push_back('0')
                    : append_scaled(bytes.subspan(bytes.size() / 2), is_whole ? 9 : 3, out);
  out.push_back('S');
}

void append_uuid(Bytes bytes, ByteBuffer& out) {
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i >= 4 && i <= 10 && i % 2 == 0) out.push_back('-');
    append_formatted(out, FMT_COMPILE("{:02x}"), bytes[i]);
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
void append_struct(Cell cell, ByteBuffer& out) {
  out.push_back('{');
  for (const size_t index : cell.column->by_name()) {
    const Column& child = cell.column->children()[index];
    if (index != cell.column->by_name().front()) out.push_back(',');
    append_quoted(child.name(), out);
    out.push_back(':');
    append_nested(child.cell(cell.at), out);
  }
  out.push_back('}');
}

// NOLINTNEXTLINE(misc-no-recursion)
void append_list(Cell cell, ByteBuffer& out) {
  const auto [first, end] = cell.column->items(cell.at);
  out.push_back('[');
  for (size_t i = first; i < end; ++i) {
    if (i > first) out.push_back(',');
    append_nested(cell.column->children()[0].cell(i), out);
  }
  out.push_back(']');
}

// NOLINTNEXTLINE(misc-no-recursion)
void append_map(Cell cell, ByteBuffer& out) {
  const auto [first, end] = cell.column->items(cell.at);
  const size_t start = out.size();
  std::vector<std::pair<std::string, std::string>> entries;
  const auto spell = [&](const Column& side, size_t at) {
    append_nested(side.cell(at), out);
    std::string spelled(to_text(out.bytes().subspan(start)));
    out.truncate(start);
    return spelled;
  };
  for (size_t i = first; i < end; ++i) {
    const Cell entry = cell.column->children()[0].cell(i);
    if (entry.column == nullptr || entry.column->kind() != structure ||
        entry.column->children().size() != 2) {
      Column::fail("a map has no keys and values");
    }
    const std::vector<Column>& sides = entry.column->children();
    entries.emplace_back(spell(sides[0], entry.at), spell(sides[1], entry.at));
  }
  std::ranges::stable_sort(entries, {}, &std::pair<std::string, std::string>::first);
  out.push_back('{');
  for (const auto& [key, value] : entries)
    out.append(fmt::format("{}{}:{}", out.size() > start + 1 ? "," : "", key, value));
  out.push_back('}');
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the column
void append_nested(Cell cell, ByteBuffer& out) {
  if (out.size() > kLongestRecord) throw Error("a key is longer than 1 GiB");
  if (cell.column == nullptr) return out.append("null");
  const Column::Kind kind = cell.column->kind();
  if (cell.column->is_text()) return append_quoted(to_text(cell.column->text(cell.at)), out);
  const bool is_quoted = kind >= uuid && kind <= interval;
  if (is_quoted) out.push_back('"');
  append_value(cell, out);
  if (is_quoted) out.push_back('"');
}

// NOLINTNEXTLINE(misc-no-recursion)
size_t estimate_nested_bytes(Cell cell) {
  // With the comma after it.
  constexpr size_t kIntegerBytes = 21;
  constexpr size_t kScalarBytes = 82;
  if (cell.column == nullptr) return sizeof "null";
  const Column& column = *cell.column;
  if (column.is_text()) return 2 * column.text(cell.at).size() + 3;
  if (column.kind() <= integer) return kIntegerBytes;
  if (column.kind() == floating) {
    const double value = floating_at(cell);
    return kIntegerBytes + (std::isfinite(value) && value != 0
                                ? static_cast<size_t>(std::abs(std::ilogb(value))) / 3
                                : 0);
  }
  if (column.kind() < list) return kScalarBytes + static_cast<size_t>(std::abs(column.scale()));
  size_t bytes = 3;
  if (column.kind() == structure) {
    for (const Column& child : column.children())
      bytes += 2 * child.name().size() + 3 + estimate_nested_bytes(child.cell(cell.at));
    return bytes;
  }
  const auto [first, end] = column.items(cell.at);
  // A map's entries are copied to be sorted.
  const size_t entry_bytes = column.kind() == map ? 2 * sizeof(std::string) : 0;
  for (size_t i = first; i < end && bytes <= kLongestRecord; ++i)
    bytes += entry_bytes + estimate_nested_bytes(column.children()[0].cell(i));
  return bytes;
}

std::string_view get_infinity_text(Cell cell) {
  const Column& column = *cell.column;
  if (column.kind() != date && column.kind() != timestamp) return "";
  const int64_t max_value = column.width() == 4 ? INT32_MAX : INT64_MAX;
  const int64_t value = column.integer(cell.at);
  return value == max_value ? "infinity" : value <= -max_value ? "-infinity" : "";
}

bool is_missing(Cell cell) {
  return cell.column == nullptr ||
         (cell.column->kind() == floating && std::isnan(floating_at(cell)));
}

// NOLINTNEXTLINE(misc-no-recursion)
void append_value(Cell cell, ByteBuffer& out) {
  const Column& column = *cell.column;
  switch (column.kind()) {
    case boolean:
      return out.append(column.flag(cell.at) ? "true" : "false");
    case integer:
      return column.is_signed() ? append_chars(out, column.integer(cell.at))
                                : append_chars(out, static_cast<uint64_t>(column.integer(cell.at)));
    case floating:
      return append_floating(floating_at(cell), out);
    case decimal:
      return append_scaled(column.fixed(cell.at), column.scale(), out);
    case uuid:
      return append_uuid(column.fixed(cell.at), out);
    case date:
    case timestamp:
      return append_instant(column, column.integer(cell.at), out);
    case time:
      return append_time(column.integer(cell.at), column.scale(), out);
    case duration:
      out.append("PT");
      append_scaled(column.fixed(cell.at), column.scale(), out);
      return out.push_back('S');
    case interval:
      return append_interval(column.fixed(cell.at), out);
    case list:
    case list_view:
    case fixed_list:
      return append_list(cell, out);
    case map:
      return append_map(cell, out);
    case structure:
      return append_struct(cell, out);
    default:
      return out.append(column.text(cell.at));
  }
}

Bytes score_text(Cell cell, ByteBuffer& scratch) {
  if (is_missing(cell)) return {};
  const Column& column = *cell.column;
  scratch.clear();
  if (const std::string_view infinity = get_infinity_text(cell); !infinity.empty()) {
    scratch.append(infinity);
  } else if (column.kind() == boolean) {
    scratch.push_back(column.flag(cell.at) ? '1' : '0');
  } else if (column.kind() == duration) {
    append_scaled(column.fixed(cell.at), column.scale(), scratch);
  } else if (column.kind() == floating && std::abs(floating_at(cell)) > 1e30) {
    append_chars(scratch, floating_at(cell), std::chars_format::scientific);
  } else {
    return value_text(cell, scratch);
  }
  return scratch.bytes();
}

}  // namespace keysieve
