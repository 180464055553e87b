#include "host/keys/token_text.h"

#include <utf8proc.h>

#include <array>
#include <atomic>
#include <bit>

#include "host/keys/unicode.h"
#include "kernels/tokens.h"

namespace keysieve {
namespace {

// UTF-8 does not have this byte.
constexpr uint8_t kBeforeInvalidByte = 0xff;

constexpr size_t kLongestDecomposition = 18;
// Sorting marks takes quadratic time. Unicode's stream-safe text has at most 30 in a row.
constexpr size_t kLongestCluster = 32;
constexpr size_t kMaxExpansionBytes = kLongestCluster * kLongestDecomposition * 6;
constexpr auto kNfkcAndFolding = static_cast<utf8proc_option_t>(
    unsigned{UTF8PROC_STABLE} | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);

bool is_mark(utf8proc_category_t category) {
  return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

bool is_in_word(int32_t point) {
  const utf8proc_category_t category = utf8proc_category(point);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

// The blocks of Thai and Lao, Myanmar, Khmer, and Han and kana.
bool is_written_without_spaces(int32_t point) {
  constexpr auto kBlocks = std::to_array<std::array<int32_t, 2>>({{0xe00, 0xeff},
                                                                  {0x1000, 0x109f},
                                                                  {0x1780, 0x17ff},
                                                                  {0x3000, 0x30ff},
                                                                  {0x31f0, 0x31ff},
                                                                  {0x3400, 0x9fff},
                                                                  {0xf900, 0xfaff},
                                                                  {0x1aff0, 0x1b16f},
                                                                  {0x20000, 0x3ffff}});
  return std::ranges::any_of(
      kBlocks, [=](const auto& block) { return point >= block[0] && point <= block[1]; });
}

// Unicode's Default_Ignorable_Code_Point. utf8proc lacks the property for unassigned code points.
bool is_ignorable(int32_t point) {
  return utf8proc_get_property(point)->ignorable || point == 0x2065 ||
         (point >= 0xfff0 && point <= 0xfff8) || (point >= 0xe0000 && point <= 0xe0fff);
}

bool is_one_of(int32_t point, std::u32string_view points) {
  return points.contains(static_cast<char32_t>(point));
}

// Returns the ASCII form of a quote, a dash or the fraction slash, or else nothing.
std::string_view get_ascii_punctuation(int32_t point) {
  const utf8proc_category_t category = utf8proc_category(point);
  if (is_one_of(point, U"—―⸺⸻")) return "--";
  if (category == UTF8PROC_CATEGORY_PD || point == U'−') return "-";
  if (is_one_of(point, U"‘’‚‛‹›ʼ")) return "'";
  if (category == UTF8PROC_CATEGORY_PI || category == UTF8PROC_CATEGORY_PF ||
      is_one_of(point, U"„⹂「」『』《》〝〞〟"))
    return "\"";
  return point == U'⁄' ? "/" : "";
}

// For a character beyond ASCII. An unassigned one may be an emoji of a later Unicode version.
bool is_symbol(int32_t point) {
  const utf8proc_category_t category = utf8proc_category(point);
  return (category >= UTF8PROC_CATEGORY_SM && category <= UTF8PROC_CATEGORY_SO) ||
         category == UTF8PROC_CATEGORY_PS || category == UTF8PROC_CATEGORY_PE ||
         category == UTF8PROC_CATEGORY_PC || category == UTF8PROC_CATEGORY_CO ||
         category == UTF8PROC_CATEGORY_CN || is_one_of(point, U"§¶·†‡‰‱′‵٪٫٬");
}

// NFKC would join these to a neighbouring number: 10³ would equal 103, and 1½ would equal 11/2.
// Returns the byte to put before such a character, or 0.
uint8_t get_numeric_prefix(int32_t point) {
  if (is_one_of(point, U"¹²³") || (point >= 0x2070 && point <= 0x207f)) return '^';
  if (point >= 0x2080 && point <= 0x209c) return '_';
  return utf8proc_category(point) == UTF8PROC_CATEGORY_NO ? ' ' : 0;
}

// Whether it could be composed with what comes before, or sorted into that.
bool joins_previous(int32_t point) {
  if (is_ignorable(point)) return true;
  std::array<int32_t, kLongestDecomposition> parts{};
  utf8proc_decompose_char(point, parts.data(), parts.size(), kNfkcAndFolding, nullptr);
  const bool is_later_jamo = parts[0] >= 0x1160 && parts[0] <= 0x11ff;
  return is_later_jamo || is_mark(utf8proc_category(parts[0])) || is_mark(utf8proc_category(point));
}

// Of a character and those that join it.
uint8_t* spell_cluster(std::span<const int32_t> cluster, TokenSet token_set, uint8_t* out) {
  std::array<uint8_t, 6 * kLongestCluster> bytes;
  uint8_t* end = bytes.data();
  for (const int32_t point : cluster) {
    if (is_ignorable(point)) continue;
    const uint8_t prefix = get_numeric_prefix(point);
    if (prefix != 0) *end++ = prefix;
    end = write_utf8(static_cast<uint32_t>(point), end);
    if (prefix != 0) *end++ = ' ';
  }
  std::array<int32_t, kLongestCluster * kLongestDecomposition> points;
  ssize_t count = utf8proc_decompose(bytes.data(), end - bytes.data(), points.data(), points.size(),
                                     kNfkcAndFolding);
  // A lone surrogate is no part of a word.
  if (count < 0) return std::fill_n(out, 1, uint8_t{' '});
  count = utf8proc_normalize_utf32(points.data(), count, kNfkcAndFolding);
  bool in_word = false;
  for (const int32_t point : std::span(points).first(static_cast<size_t>(count))) {
    const bool follows_base = is_mark(utf8proc_category(point));
    const std::string_view punctuation = point < 0x80 ? "" : get_ascii_punctuation(point);
    if (!follows_base) in_word = punctuation.empty() && is_in_word(point);
    if (follows_base && !in_word) continue;
    if (point < 0x80) {
      *out++ = static_cast<uint8_t>(point);
    } else if (!punctuation.empty()) {
      out = std::ranges::copy(punctuation, out).out;
    } else if (in_word || (token_set == TokenSet::words_and_symbols && is_symbol(point))) {
      const bool stands_alone = !in_word || is_written_without_spaces(point);
      if (stands_alone) *out++ = ' ';
      out = write_utf8(static_cast<uint32_t>(point), out);
      if (stands_alone) *out++ = ' ';
    } else {
      *out++ = ' ';
    }
  }
  return out;
}

// A character's spelling, where nothing joins it.
struct alignas(8) Expansion {
  static constexpr uint8_t kJoins = 0xfe;
  static constexpr uint8_t kTooLong = 0xff;

  std::array<uint8_t, 7> bytes;
  uint8_t size;  // zero if it has yet to be worked out
};

[[gnu::noinline]] Expansion compute_expansion(int32_t point, TokenSet token_set) {
  if (joins_previous(point)) return {{}, Expansion::kJoins};
  std::array<uint8_t, kMaxExpansionBytes> bytes;
  const auto size =
      static_cast<size_t>(spell_cluster({&point, 1}, token_set, bytes.data()) - bytes.data());
  Expansion expansion{{}, Expansion::kTooLong};
  if (size > expansion.bytes.size()) return expansion;
  std::copy_n(bytes.begin(), size, expansion.bytes.begin());
  expansion.size = static_cast<uint8_t>(size);
  return expansion;
}

// Only the pages of the scripts that are met are touched.
Expansion get_expansion(int32_t point, TokenSet token_set) {
  constexpr int32_t kCachedCodePoints = 0x20000;
  static constinit std::array<std::array<std::atomic<uint64_t>, kCachedCodePoints>, 2> known{};
  if (point >= kCachedCodePoints) return compute_expansion(point, token_set);
  std::atomic<uint64_t>& own = known[std::to_underlying(token_set)][static_cast<size_t>(point)];
  uint64_t bits = own.load(std::memory_order_relaxed);
  if (bits == 0) [[unlikely]] {
    bits = std::bit_cast<uint64_t>(compute_expansion(point, token_set));
    own.store(bits, std::memory_order_relaxed);
  }
  return std::bit_cast<Expansion>(bits);
}

// Exact for the bytes before the first that is beyond ASCII.
uint64_t in_lower_case(uint64_t bytes) {
  constexpr uint64_t kEach = 0x0101010101010101;
  const uint64_t capitals = (bytes + (0x80 - 'A') * kEach) & ~(bytes + (0x7f - 'Z') * kEach);
  return bytes | (capitals & 0x80 * kEach) >> 2;
}

// Goes through a text a step at a time, so that each step's output has a known limit.
class TokenTextWriter {
 public:
  static constexpr size_t kStepBytes = 1024;
  static constexpr size_t kMaxBytesOfAStep = 4 * kStepBytes + kMaxExpansionBytes;

  TokenTextWriter(Bytes text, TokenSet token_set, const TokenScans& scans)
      : text_(text), token_set_(token_set), scans_(scans) {}

  bool at_end() const { return at_ >= text_.size(); }

  // What the last step wrote must lie just before `out`.
  uint8_t* step(uint8_t* out) {
    const uint8_t* text = text_.data();
    const size_t end = std::min(at_ + kStepBytes, text_.size());
    size_t at = at_;
    Written last = last_;
    while (at < end) {
      if (text[at] < 0x80) {
        const size_t size = copy_ascii({text + at, end - at}, out);
        at += size;
        out += size;
        last = {text[at - 1], 1};
        continue;
      }
      const Character next = first_character(text_.subspan(at));
      const Expansion expansion = next.code_point < 0 ? Expansion{{kBeforeInvalidByte, text[at]}, 2}
                                                      : get_expansion(next.code_point, token_set_);
      if (expansion.size >= Expansion::kJoins) [[unlikely]] {
        at_ = at;
        last_ = expansion.size == Expansion::kJoins ? last : Written{};
        return write_cluster(out);
      }
      std::memcpy(out, &expansion, sizeof expansion);
      at += next.size;
      out += expansion.size;
      last = {next.code_point, expansion.size};
    }
    at_ = at;
    last_ = last;
    return out;
  }

 private:
  // The last character, which a mark would take back.
  struct Written {
    int32_t code_point = -1;
    size_t size = 0;
  };

  // In most other scripts, a run of ASCII is a space or a punctuation mark, and not worth a call.
  size_t copy_ascii(Bytes text, uint8_t* out) const {
    const uint64_t bytes = load_eight_bytes(text.data());
    const uint64_t beyond_ascii = bytes & 0x8080808080808080;
    if (beyond_ascii == 0) return scans_.copy_ascii_prefix(text, out);
    const uint64_t lower = in_lower_case(bytes);
    std::memcpy(out, &lower, sizeof lower);
    return std::min<size_t>(lowest_bit(beyond_ascii) / 8, text.size());
  }

  uint8_t* write_cluster(uint8_t* out) {
    std::array<int32_t, kLongestCluster> cluster;
    size_t size = 0;
    // Nothing is composed with a surrogate or an invalid byte.
    if (const Written last = std::exchange(last_, {}); utf8proc_codepoint_valid(last.code_point)) {
      cluster[size++] = last.code_point;
      out -= last.size;
    }
    for (const size_t first = at_; size < cluster.size() && !at_end();) {
      const Character next = first_character(text_.subspan(at_));
      if (at_ > first && (next.code_point < 0x80 ||
                          get_expansion(next.code_point, token_set_).size != Expansion::kJoins))
        break;
      cluster[size++] = next.code_point;
      at_ += next.size;
    }
    return spell_cluster(std::span(cluster).first(size), token_set_, out);
  }

  Bytes text_;
  TokenSet token_set_;
  const TokenScans& scans_;
  size_t at_ = 0;
  Written last_;
};

}  // namespace

bool append_token_text(Bytes text, TokenSet token_set, const TokenScans& scans, size_t max_bytes,
                       ByteBuffer& out) {
  for (TokenTextWriter writer(text, token_set, scans); !writer.at_end();) {
    if (out.size() > max_bytes) return false;
    out.set_end(writer.step(out.ensure_capacity(TokenTextWriter::kMaxBytesOfAStep)));
  }
  return true;
}

}  // namespace keysieve
