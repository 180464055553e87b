#include "host/simd/decimal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/decimal.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "host/simd/dispatch.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

constexpr size_t kDecimalRun = 128;

template <class T>
constexpr uint64_t largest_magnitude(bool negative) {
  if (!std::is_signed_v<T> && negative) return 0;
  return uint64_t{std::numeric_limits<T>::max()} + (negative ? 1 : 0);
}

// The definition of what is accepted.
template <class T>
DecimalError parse_one(KeySpan line, T& out) {
  const auto* digits = reinterpret_cast<const char*>(line.bytes);
  const char* end = digits + line.size;
  const bool negative = digits != end && *digits == '-';
  if (negative || (digits != end && *digits == '+')) ++digits;
  uint64_t magnitude = 0;
  const auto [stop, error] = std::from_chars(digits, end, magnitude);
  if (error == std::errc::invalid_argument || stop != end) return DecimalError::not_a_number;
  if (error != std::errc() || magnitude > largest_magnitude<T>(negative)) {
    return DecimalError::out_of_range;
  }
  out = static_cast<T>(negative ? 0 - magnitude : magnitude);
  return DecimalError::none;
}

// The usual lines, in loops without branches that the compiler ordered sections into vector code.
// Returns false if a line needs parse_one.
template <class T, bool EndInCr>
bool parse_run(TextKeys lines, T* HWY_RESTRICT out) {
  constexpr size_t kOctets = sizeof(T) == 4 ? 2 : 3;
  constexpr size_t kDigits = 8 * kOctets;
  static constexpr auto kKeepLast = [] {
    std::array<uint8_t, 2 * kDigits> mask{};
    std::fill(mask.begin() + kDigits, mask.end(), 0xff);
    return mask;
  }();

  // Each number's digits, right-aligned among zeros.
  alignas(64) uint8_t digits[kDecimalRun * kDigits];
  bool negative[kDecimalRun];
  for (size_t i = 0; i < kDecimalRun; ++i) {
    const KeySpan line{lines.text + lines.starts[i],
                       lines.starts[i + 1] - lines.starts[i] - (EndInCr ? 2 : 1)};
    negative[i] = std::is_signed_v<T> && line.bytes[0] == '-';
    const size_t size = size_t{line.size} - (negative[i] ? 1 : 0);
    if (size - 1 >= kDigits || (EndInCr && line.bytes[line.size] != '\r')) return false;
    uint8_t text[kDigits];
    std::memcpy(text, line.bytes + line.size - kDigits, kDigits);
#pragma GCC unroll 1
    for (size_t j = 0; j < kDigits; ++j) {
      digits[i * kDigits + j] = (text[j] ^ '0') & kKeepLast[size + j];
    }
  }

  uint8_t highest = 0;
  for (const uint8_t digit : digits) highest = std::max(highest, digit);
  if (highest > 9) return false;

  alignas(64) uint32_t fours[kDecimalRun * kOctets * 2];
  for (size_t i = 0; i < std::size(fours); ++i) {
    uint32_t word = 0;
    std::memcpy(&word, digits + 4 * i, 4);
    fours[i] = ((word * (10 * 256 + 1) >> 8) & 0x00ff00ff) * (100 * 65536 + 1) >> 16;
  }
  alignas(64) uint32_t eights[kDecimalRun * kOctets];
  for (size_t i = 0; i < std::size(eights); ++i)
    eights[i] = fours[2 * i] * 10000 + fours[2 * i + 1];

  uint64_t unusual = 0;
  for (size_t i = 0; i < kDecimalRun; ++i) {
    const uint32_t* octets = eights + i * kOctets;
    uint64_t magnitude = octets[0];
    for (size_t j = 1; j < kOctets; ++j) magnitude = magnitude * 100'000'000 + octets[j];
    if constexpr (kOctets == 3) unusual |= octets[0] >= 1844 ? 1 : 0;  // may pass 2^64
    unusual |= magnitude > largest_magnitude<T>(false) ? 1 : 0;
    out[i] = static_cast<T>(std::is_signed_v<T> && negative[i] ? 0 - magnitude : magnitude);
  }
  return unusual == 0;
}

template <class T>
DecimalResult parse_as(TextKeys lines, size_t count, void* values) {
  T* out = static_cast<T*>(values);
  for (size_t first = 0; first < count; first += kDecimalRun) {
    const size_t end = std::min(first + kDecimalRun, count);
    const TextKeys run{lines.text, lines.starts + first, lines.are_lines};
    const bool has_cr = run[0].size + 2 == run.starts[1] - run.starts[0];
    if (end - first == kDecimalRun &&
        (has_cr ? parse_run<T, true> : parse_run<T, false>)(run, out + first))
      continue;
    for (size_t i = first; i < end; ++i) {
      const DecimalError fault = parse_one(lines[i], out[i]);
      if (fault != DecimalError::none) return {i, fault};
    }
  }
  return {count, DecimalError::none};
}

DecimalResult parse_all(TextKeys lines, size_t count, uint32_t width, bool is_signed, void* out) {
  if (width == 4) return (is_signed ? parse_as<int32_t> : parse_as<uint32_t>)(lines, count, out);
  return (is_signed ? parse_as<int64_t> : parse_as<uint64_t>)(lines, count, out);
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

DecimalResult parse_decimals(InstructionSet set, TextKeys lines, size_t count, uint32_t width,
                             bool is_signed, void* out) {
  return KS_DISPATCH(set, parse_all)(lines, count, width, is_signed, out);
}

}  // namespace keysieve
#endif
