#include "host/simd/url_scan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/url_scan.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/dispatch.h"
#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

constexpr size_t kRoundBytes = 64;
using UrlTag = hn::CappedTag<uint8_t, kRoundBytes>;
using UrlBytes = hn::Vec<UrlTag>;

HWY_INLINE auto is_byte(UrlBytes bytes, uint8_t requested) {
  return hn::Eq(bytes, hn::Set(UrlTag(), requested));
}

// For each low nibble, a bit for each high nibble that makes a member with it.
using AsciiSet = std::array<uint8_t, 16>;

consteval AsciiSet ascii_set(std::initializer_list<std::string_view> ranges) {
  AsciiSet set{};
  for (const std::string_view range : ranges)
    for (char member = range.front(); member <= range.back(); ++member)
      set[static_cast<size_t>(member % 16)] |= static_cast<uint8_t>(1 << (member / 16));
  return set;
}

constexpr AsciiSet kLowerHost = ascii_set({"a-z", "0-9", "-", "."});
constexpr AsciiSet kAnyHost = ascii_set({"a-z", "A-Z", "0-9", "-", "."});
constexpr AsciiSet kUnescaped = ascii_set({"!", "$-;", "=", "?-Z", "_", "a-z", "~"});

HWY_INLINE auto is_outside(const AsciiSet& set, UrlBytes bytes) {
  const UrlTag d;
  static constexpr AsciiSet kRowBits{1, 2, 4, 8, 16, 32, 64, 128};
  const UrlBytes rows =
      hn::TableLookupBytes(hn::LoadDup128(d, set.data()), hn::And(bytes, hn::Set(d, 15)));
  const UrlBytes row =
      hn::TableLookupBytes(hn::LoadDup128(d, kRowBits.data()), hn::ShiftRight<4>(bytes));
  return hn::Eq(hn::And(rows, row), hn::Zero(d));
}

template <class IsRequested>
HWY_INLINE size_t first_byte(Bytes text, IsRequested is_requested) {
  const UrlTag d;
  for (size_t at = 0; at < text.size(); at += hn::Lanes(d)) {
    const intptr_t found = hn::FindFirstTrue(d, is_requested(hn::LoadU(d, &text[at])));
    if (found >= 0) return std::min(at + static_cast<size_t>(found), text.size());
  }
  return text.size();
}

HWY_FLATTEN size_t end_of_name(Bytes text) {
  return first_byte(text, [](UrlBytes bytes) HWY_ATTR { return is_outside(kAnyHost, bytes); });
}

HWY_FLATTEN size_t first_to_escape(Bytes text) {
  return first_byte(text, [](UrlBytes bytes) HWY_ATTR {
    return hn::Or(is_outside(kUnescaped, bytes), is_byte(bytes, '%'));
  });
}

HWY_FLATTEN UrlScanResult glance_at(Bytes text) {
  const UrlTag d;
  const size_t lanes = hn::Lanes(d);
  const uint8_t* bytes = text.data();
  const size_t host = 7 + size_t{bytes[4] == 's'};
  if (text.size() <= host || std::memcmp(bytes, "http", 4) != 0 ||
      std::memcmp(bytes + host - 4, host == 8 ? "s://" : "p://", 4) != 0)
    return {};
  size_t at = host + first_byte(text.subspan(host), [](UrlBytes some) HWY_ATTR {
                return is_outside(kLowerHost, some);
              });
  if (at == host || at >= text.size() || bytes[at] != '/') return {};

  auto odd = hn::FirstN(d, 0);
  auto escapes = odd;
  auto ampersands = odd;
  // Most paths take one round, so their lengths cause no wrong guess at a branch.
  for (; at < text.size(); at += kRoundBytes) {
    const auto left = static_cast<int8_t>(std::min(text.size() - at, kRoundBytes));
    const hn::RebindToSigned<UrlTag> places;
    for (size_t lane = 0; lane < kRoundBytes; lane += lanes) {
      const auto within = hn::RebindMask(d, hn::Lt(hn::Iota(places, lane), hn::Set(places, left)));
      const uint8_t* from = bytes + at + lane;
      const UrlBytes some = hn::IfThenElse(within, hn::LoadU(d, from), hn::Set(d, 'a'));
      odd = hn::Or(odd, is_outside(kUnescaped, some));
      odd = hn::Or(odd, hn::And(is_byte(some, '/'), is_byte(hn::LoadU(d, from + 1), '.')));
      escapes = hn::Or(escapes, is_byte(some, '%'));
      ampersands = hn::Or(ampersands, is_byte(some, '&'));
    }
  }
  return {hn::AllFalse(d, odd), !hn::AllFalse(d, escapes), !hn::AllFalse(d, ampersands)};
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

UrlScans get_url_scans(InstructionSet set) {
  return {KS_DISPATCH(set, glance_at), KS_DISPATCH(set, end_of_name),
          KS_DISPATCH(set, first_to_escape)};
}

}  // namespace keysieve
#endif
