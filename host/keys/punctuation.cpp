#include "host/keys/punctuation.h"

#include <utf8proc.h>

#include "host/keys/unicode.h"
#include "kernels/tokens.h"

namespace keysieve {
namespace {

// Mark i is encoded as capital i, since token text has no other capitals.
constexpr std::string_view kMarks = "-!.,:;'\"?";

bool is_digit(uint8_t byte) { return is_in_range(byte, '0', '9'); }
bool is_one_of(uint8_t byte, std::string_view bytes) {
  return bytes.contains(static_cast<char>(byte));
}

class PunctuationEncoder {
 public:
  explicit PunctuationEncoder(MutableBytes text) : text_(text) {}

  // Decides on the mark at `offset`, and returns the offset at which to continue.
  ptrdiff_t encode(ptrdiff_t offset) {
    if (get_byte(offset) == '-') return encode_dashes(offset);
    if (is_token(offset)) encode_mark(offset);
    return offset + 1;
  }

 private:
  // There are spaces around the text.
  uint8_t get_byte(ptrdiff_t offset) const {
    return offset >= 0 && offset < std::ssize(text_) ? text_[static_cast<size_t>(offset)]
                                                     : uint8_t{' '};
  }

  void encode_mark(ptrdiff_t offset) {
    uint8_t& mark = text_[static_cast<size_t>(offset)];
    const size_t index = kMarks.find(static_cast<char>(mark));
    if (index < kMarks.size()) mark = static_cast<uint8_t>('A' + index);
  }

  // `step` is 1 or -1.
  ptrdiff_t skip_spaces(ptrdiff_t offset, int step) const {
    while (offset >= 0 && offset < std::ssize(text_) && get_byte(offset) <= ' ') offset += step;
    return offset;
  }

  // Whether the character with a byte at `offset` is a mathematical or currency symbol beyond
  // ASCII.
  bool is_unicode_operator(ptrdiff_t offset) const {
    if (get_byte(offset) < 0x80) return false;
    for (int i = 0; i < 3 && offset > 0 && get_byte(offset) >> 6 == 2; ++i) --offset;
    const int32_t code_point =
        first_character(text_.subspan(static_cast<size_t>(offset))).code_point;
    const utf8proc_category_t category = utf8proc_category(code_point);
    return category == UTF8PROC_CATEGORY_SM || category == UTF8PROC_CATEGORY_SC;
  }

  // Whether the token that extends from `offset` in the direction `step` is a number, a symbol or
  // a one-letter variable.
  bool is_operand(ptrdiff_t offset, int step) const {
    const uint8_t byte = get_byte(offset);
    const uint8_t next = get_byte(offset + step);
    return is_digit(byte) || is_symbol_byte(byte) ||
           (is_in_range(byte, 'a', 'z') && !is_word_byte(next)) ||
           (byte == '.' && step > 0 && is_digit(next)) || is_unicode_operator(offset);
  }

  // Also that of a JSON string, which follows a colon or a comma.
  bool is_opening_quote(ptrdiff_t offset) const {
    const uint8_t previous = get_byte(offset - 1);
    return is_one_of(get_byte(offset), "\"'") && !is_word_byte(previous) &&
           !is_one_of(previous, ".!?");
  }

  bool is_token(ptrdiff_t offset) const {
    const uint8_t mark = get_byte(offset);
    const uint8_t previous = get_byte(offset - 1);
    const uint8_t next = get_byte(offset + 1);
    if (is_digit(previous) && is_digit(next)) return true;  // 12.4, 1,000, 10:30
    const bool is_prefix = previous <= ' ' ||
                           (is_symbol_byte(previous) && !is_one_of(previous, ")]}")) ||
                           is_opening_quote(offset - 1);
    if (mark == '.') return is_digit(next) && (is_prefix || previous == '-');  // .5
    if (mark == '\'') return next == '(' && is_in_range(previous, 'a', 'z');   // f'(x)
    if (mark != '!') return false;
    return next == '=' || (is_prefix && (is_word_byte(next) || next == '(')) ||  // a != b, !done
           (is_digit(previous) &&
            is_one_of(get_byte(skip_spaces(offset + 1, 1)), "=+*/^"));  // 5! / 3!
  }

  // A run of dashes is at most one token, so that "--" equals an em dash.
  ptrdiff_t encode_dashes(ptrdiff_t begin) {
    ptrdiff_t end = begin;
    while (get_byte(end) == '-') ++end;
    const uint8_t previous = get_byte(begin - 1);
    const uint8_t next = get_byte(end);
    if ((previous == '.' || next == '.') && encode_morse_code(begin)) return end;
    // A symbol beyond ASCII has gained a space before it.
    const bool precedes_value =
        is_word_byte(next) || is_operand(end, 1) || (next == ' ' && is_unicode_operator(end + 1));
    const bool is_sign = end == begin + 1 && precedes_value && !is_word_byte(previous) &&
                         (!is_one_of(previous, "\"'.!?") || is_opening_quote(begin - 1));
    if (is_sign || is_one_of(previous, "<>=") || is_one_of(next, "<>=") ||
        (is_operand(skip_spaces(begin - 1, -1), -1) && is_operand(skip_spaces(end, 1), 1)))
      encode_mark(begin);
    return end;
  }

  // Encodes all of a short group of dots and dashes that stands between spaces, if there is one.
  bool encode_morse_code(ptrdiff_t offset) {
    constexpr ptrdiff_t kMaxGroupBytes = 8;
    ptrdiff_t begin = offset;
    ptrdiff_t end = offset;
    while (end - begin < kMaxGroupBytes && is_one_of(get_byte(begin - 1), ".-")) --begin;
    while (end - begin < kMaxGroupBytes && is_one_of(get_byte(end), ".-")) ++end;
    if (get_byte(begin - 1) > ' ' || get_byte(end) > ' ') return false;
    for (; begin < end; ++begin) encode_mark(begin);
    return true;
  }

  MutableBytes text_;
};

}  // namespace

void encode_significant_punctuation(MutableBytes text, const TokenScans& scans) {
  PunctuationEncoder encoder(text);
  for (size_t offset = 0;
       (offset += scans.find_ambiguous_punctuation(text.subspan(offset))) < text.size();)
    offset = static_cast<size_t>(encoder.encode(static_cast<ptrdiff_t>(offset)));
}

}  // namespace keysieve
