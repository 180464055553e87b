#include "host/simd/token_scan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/token_scan.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/dispatch.h"
#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace keysieve::HWY_NAMESPACE {

using TokenTag = hn::CappedTag<int8_t, 64>;
using TokenBytes = hn::Vec<TokenTag>;

HWY_INLINE TokenBytes load_token_bytes(const uint8_t* bytes) {
  return hn::LoadU(TokenTag(), reinterpret_cast<const int8_t*>(bytes));
}

HWY_INLINE auto match_range(TokenBytes bytes, int8_t first, int8_t last) {
  const TokenTag tag;
  return hn::And(hn::Gt(bytes, hn::Set(tag, static_cast<int8_t>(first - 1))),
                 hn::Lt(bytes, hn::Set(tag, static_cast<int8_t>(last + 1))));
}

HWY_FLATTEN size_t copy_ascii_prefix(Bytes text, uint8_t* out) {
  const TokenTag tag;
  for (size_t at = 0; at < text.size(); at += hn::Lanes(tag)) {
    const TokenBytes bytes = load_token_bytes(&text[at]);
    const TokenBytes case_bits =
        hn::IfThenElseZero(match_range(bytes, 'A', 'Z'), hn::Set(tag, 0x20));
    hn::StoreU(hn::Or(bytes, case_bits), tag, reinterpret_cast<int8_t*>(out + at));
    const intptr_t found = hn::FindFirstTrue(tag, hn::Lt(bytes, hn::Zero(tag)));
    if (found >= 0) return std::min(at + static_cast<size_t>(found), text.size());
  }
  return text.size();
}

HWY_FLATTEN size_t find_ambiguous_punctuation(Bytes text) {
  const TokenTag tag;
  const auto match_byte = [](TokenBytes bytes, int8_t byte)
                              HWY_ATTR { return hn::Eq(bytes, hn::Set(TokenTag(), byte)); };
  for (size_t at = 0; at < text.size(); at += hn::Lanes(tag)) {
    const TokenBytes bytes = load_token_bytes(&text[at]);
    const TokenBytes next = load_token_bytes(&text[at] + 1);
    // All ASCII from '!' to '?' but the digits: the sentence punctuation, and some symbols.
    const auto is_mark = hn::AndNot(match_range(bytes, '0', '9'), match_range(bytes, '!', '?'));
    const auto precedes_value = hn::Or(match_range(next, '0', '9'), match_byte(next, '('));
    const intptr_t found =
        hn::FindFirstTrue(tag, hn::Or(hn::And(is_mark, precedes_value),
                                      hn::Or(match_byte(bytes, '-'), match_byte(bytes, '!'))));
    if (found >= 0) return std::min(at + static_cast<size_t>(found), text.size());
  }
  return text.size();
}

}  // namespace keysieve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keysieve {

TokenScans get_token_scans(InstructionSet set) {
  return {KS_DISPATCH(set, copy_ascii_prefix), KS_DISPATCH(set, find_ambiguous_punctuation)};
}

}  // namespace keysieve
#endif
