// The decimal parser, against 128-bit arithmetic.
#include "host/simd/decimal.h"

#include <vector>

#include "tests/fuzz/fuzz.h"

namespace keysieve {
namespace {

DecimalError plain_parse(std::string_view text, uint32_t width, bool is_signed, __int128& value) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos)
    return DecimalError::not_a_number;
  const __int128 limit = __int128{1} << (8 * width - (is_signed ? 1 : 0));
  value = 0;
  for (const char digit : text) value = std::min(value * 10 + (digit - '0'), limit + 1);
  if (negative) value = -value;
  return value < limit && value >= (is_signed ? -limit : 0) ? DecimalError::none
                                                            : DecimalError::out_of_range;
}

void fuzz(uint8_t options, Bytes input) {
  const uint32_t width = (options & 1) != 0 ? 4 : 8;
  const bool is_signed = (options & 2) != 0;
  // The vector code takes only long runs of lines, so the input is repeated.
  constexpr size_t kMinLines = 130;
  ByteBuffer text;
  std::vector<uint32_t> starts{0};
  while (starts.size() <= kMinLines) {
    text.append(input);
    text.push_back('\n');
    for (uint32_t at = starts.back(); at < text.size(); ++at) {
      if (text.data()[at] == '\n') starts.push_back(at + 1);
    }
  }
  const TextKeys lines{text.data(), starts.data(), (options & 4) != 0};
  const size_t count = starts.size() - 1;
  std::vector<uint64_t> values(count);
  const DecimalResult result = parse_decimals(best_or_baseline((options & 8) != 0), lines, count,
                                              width, is_signed, values.data());
  const IntegerKeys parsed{values.data(), width, is_signed};
  for (size_t i = 0; i < count; ++i) {
    __int128 value = 0;
    const DecimalError fault =
        plain_parse(to_text({lines[i].bytes, lines[i].size}), width, is_signed, value);
    if (fault != DecimalError::none) return require(result.parsed == i && result.fault == fault);
    require(parsed[i] == static_cast<uint64_t>(value));
  }
  require(result.parsed == count && result.fault == DecimalError::none);
}

}  // namespace
}  // namespace keysieve

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  if (size > 0) keysieve::fuzz(bytes[0], {bytes + 1, size - 1});
  return 0;
}
