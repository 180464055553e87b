#include "host/io/wide_text.h"

#include <algorithm>
#include <array>

namespace keysieve {
namespace {

struct WideEncoding {
  std::string_view name;
  size_t unit_bytes;
  bool is_big_endian;
};

constexpr std::array<WideEncoding, 4> kWideEncodings{
    {{"utf-32le", 4, false}, {"utf-32be", 4, true}, {"utf-16le", 2, false}, {"utf-16be", 2, true}}};

// Returns the number of code units below U+0100, or 0 if `sample` is not text in `encoding`.
size_t count_latin_units(Bytes sample, const WideEncoding& encoding) {
  size_t unit_count = 0;
  size_t latin_count = 0;
  size_t line_count = 0;
  bool expects_low_surrogate = false;
  for (; sample.size() >= encoding.unit_bytes; sample = sample.subspan(encoding.unit_bytes)) {
    uint32_t unit = 0;
    for (size_t i = 0; i < encoding.unit_bytes; ++i)
      unit = unit << 8 | sample[encoding.is_big_endian ? i : encoding.unit_bytes - 1 - i];
    const bool is_line_end = unit == '\n' || unit == '\r';
    if ((unit < ' ' && unit != '\t' && !is_line_end) || unit > 0x10ffff) return 0;
    if (std::exchange(expects_low_surrogate, unit / 0x400 == 0x36) != (unit / 0x400 == 0x37))
      return 0;
    ++unit_count;
    latin_count += unit < 0x100 ? 1 : 0;
    line_count += is_line_end ? 1 : 0;
  }
  return line_count > 0 || 2 * latin_count > unit_count ? latin_count : 0;
}

// Whether `sample` is ASCII lines in which a few keys contain a NUL. Such lines often decode as
// UTF-16 too.
bool is_ascii_with_few_nuls(Bytes sample) {
  const auto is_ascii = [](uint8_t byte) {
    return (byte >= ' ' && byte < 0x80) || byte == 0 || byte == '\t' || byte == '\n' ||
           byte == '\r';
  };
  return std::ranges::all_of(sample, is_ascii) &&
         3 * std::ranges::count(sample, 0) < std::ssize(sample);
}

}  // namespace

std::string_view detect_wide_encoding(Bytes sample) {
  sample = sample.first(std::min(sample.size(), kWideTextSampleBytes));
  if (sample.size() < 4 || !to_text(sample).contains('\0') || is_ascii_with_few_nuls(sample))
    return "";
  const auto count_units = [=](const WideEncoding& encoding) {
    return count_latin_units(sample, encoding);
  };
  const WideEncoding& best = *std::ranges::max_element(kWideEncodings, {}, count_units);
  return count_units(best) > 0 ? best.name : "";
}

}  // namespace keysieve
