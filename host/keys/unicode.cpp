#include "host/keys/unicode.h"

#include <utf8proc.h>

#include <array>

namespace keysieve {
namespace {

constexpr size_t kLongestCharacter = 4;
constexpr size_t kLongestFolding = 3;  // in code points

Character last_character(Bytes text) {
  size_t size = 1;
  while (size < std::min(text.size(), kLongestCharacter) &&
         (text[text.size() - size] & 0xc0) == 0x80)
    ++size;
  const Character last = first_character(text.last(size));
  return last.size == size ? last : Character{-1, 1};
}

bool is_white_space(int32_t code_point) {
  if (code_point <= 0x85)
    return code_point == ' ' || (code_point >= '\t' && code_point <= '\r') || code_point == 0x85;
  const utf8proc_category_t category = utf8proc_category(code_point);
  return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

uint8_t fold_ascii(uint8_t byte) {
  return static_cast<uint8_t>(byte - 'A') < 26 ? byte | 0x20 : byte;
}

// Capitals that Unicode 16 and 17 added. A test compares the whole folding with a checksum, and
// so finds any that a later utf8proc brings.
bool is_newer_capital(int32_t code_point) {
  constexpr std::array<std::array<int32_t, 2>, 9> kRanges{{{0x1c89, 0x1c89},
                                                           {0xa7cb, 0xa7cc},
                                                           {0xa7ce, 0xa7ce},
                                                           {0xa7d2, 0xa7d2},
                                                           {0xa7d4, 0xa7d4},
                                                           {0xa7da, 0xa7da},
                                                           {0xa7dc, 0xa7dc},
                                                           {0x10d50, 0x10d65},
                                                           {0x16ea0, 0x16eb8}}};
  return code_point >= kRanges[0][0] &&
         std::any_of(kRanges.begin(), kRanges.end(), [&](const auto& range) {
           return code_point >= range[0] && code_point <= range[1];
         });
}

}  // namespace

Character first_of_any_length(Bytes text) {
  int32_t code_point = 0;
  const auto size = utf8proc_iterate(text.data(), static_cast<ssize_t>(text.size()), &code_point);
  return size > 0 ? Character{code_point, static_cast<size_t>(size)} : Character{-1, 1};
}

Bytes trim_white_space(Bytes text) {
  const auto is_visible_ascii = [](uint8_t byte) { return byte > ' ' && byte < 0x80; };
  if (text.empty() || (is_visible_ascii(text.front()) && is_visible_ascii(text.back())))
    return text;
  while (!text.empty() && is_white_space(first_character(text).code_point)) {
    text = text.subspan(first_character(text).size);
  }
  while (!text.empty() && is_white_space(last_character(text).code_point)) {
    text = text.first(text.size() - last_character(text).size);
  }
  return text;
}

bool is_utf8(Bytes text) {
  while (!text.empty()) {
    const Character next = first_character(text);
    if (next.code_point < 0) return false;
    text = text.subspan(next.size);
  }
  return true;
}

bool is_strict_utf8(Bytes text) {
  while (!text.empty()) {
    const Character next = first_character(text);
    if (next.code_point < 0 || (next.code_point >= 0xd800 && next.code_point <= 0xdfff))
      return false;
    text = text.subspan(next.size);
  }
  return true;
}

bool append_case_folded(Bytes text, ByteBuffer& out) {
  uint8_t* folded = out.ensure_capacity(text.size());
  uint8_t all_bits = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    folded[i] = fold_ascii(text[i]);
    all_bits |= text[i];
  }
  if (all_bits < 0x80) {
    out.extend(text.size());
    return true;
  }

  bool valid = true;
  while (!text.empty()) {
    const Character next = first_character(text);
    valid &= next.code_point >= 0;
    if (next.size == 1) {
      out.push_back(fold_ascii(text[0]));
    } else if (is_newer_capital(next.code_point)) {
      out.append(text.first(next.size));
    } else {
      int32_t points[kLongestFolding];
      const auto count = utf8proc_decompose_char(next.code_point, points, kLongestFolding,
                                                 UTF8PROC_CASEFOLD, nullptr);
      for (const int32_t point : std::span(points).first(static_cast<size_t>(count))) {
        out.set_end(
            write_utf8(static_cast<uint32_t>(point), out.ensure_capacity(kLongestCharacter)));
      }
    }
    text = text.subspan(next.size);
  }
  return valid;
}

uint8_t* write_utf8(uint32_t code_point, uint8_t* out) {
  return out + utf8proc_encode_char(static_cast<int32_t>(code_point), out);
}

}  // namespace keysieve
