#include "host/keys/url.h"

#include <uriparser/Uri.h>

#include <array>
#include <charconv>

#include "host/keys/unicode.h"

namespace keysieve {
namespace {

using namespace std::string_view_literals;

constexpr size_t kLongestUrl = 64 * kKiB;
// The parser takes stack for each character.
constexpr size_t kLongestOrigin = kKiB;
constexpr std::string_view kOriginEnds = "/?#";
constexpr std::string_view kHexDigits = "0123456789ABCDEF";

enum ByteKind : uint8_t { needs_escape, reserved, unreserved };

constexpr auto kByteKinds = [] {
  std::array<ByteKind, 256> kinds{};
  for (const char letter : ":/?@!$&'()*+,;="sv) kinds[static_cast<uint8_t>(letter)] = reserved;
  for (const char letter : "-._~0123456789"sv) kinds[static_cast<uint8_t>(letter)] = unreserved;
  for (size_t i = 0; i < 26; ++i) kinds['a' + i] = kinds['A' + i] = unreserved;
  return kinds;
}();

ByteKind get_kind(char letter) { return kByteKinds[static_cast<uint8_t>(letter)]; }

// The byte for which an escape at the text's start stands.
std::optional<char> escaped_byte(std::string_view text) {
  uint8_t byte = 0;
  if (text.size() < 3 || text[0] != '%' ||
      std::from_chars(&text[1], &text[2] + 1, byte, 16).ptr != &text[2] + 1)
    return std::nullopt;
  return static_cast<char>(byte);
}

// Brackets stand only around an address.
std::string_view with_normal_escapes(std::string_view text, bool keeps_brackets,
                                     ByteBuffer& buffer) {
  buffer.clear();
  char* const begin = reinterpret_cast<char*>(buffer.ensure_capacity(3 * text.size()));
  char* out = begin;
  for (size_t at = 0; at < text.size(); ++at) {
    char letter = text[at];
    if (get_kind(letter) != needs_escape || (keeps_brackets && (letter == '[' || letter == ']')))
        [[likely]] {
      *out++ = letter;
      continue;
    }
    if (const std::optional<char> byte = escaped_byte(text.substr(at))) {
      letter = *byte;
      at += 2;
    }
    if (get_kind(letter) == unreserved) {
      *out++ = letter;
    } else {
      *out++ = '%';
      *out++ = kHexDigits[static_cast<uint8_t>(letter) >> 4];
      *out++ = kHexDigits[static_cast<uint8_t>(letter) & 15];
    }
  }
  return {begin, out};
}

// But for the digits of escapes.
void append_in_lower_case(std::string_view text, ByteBuffer& out) {
  uint8_t* end = out.ensure_capacity(text.size());
  int digits = 0;
  for (const char letter : text) {
    *end++ =
        static_cast<uint8_t>(digits == 0 && letter >= 'A' && letter <= 'Z' ? letter + 32 : letter);
    digits = letter == '%' ? 2 : std::max(digits - 1, 0);
  }
  out.set_end(end);
}

std::string_view default_port(std::string_view scheme) {
  if (scheme == "https" || scheme == "wss") return "443";
  if (scheme == "http" || scheme == "ws") return "80";
  return scheme == "ftp" ? "21" : "";
}

std::string_view text_in(const UriTextRangeA& range) { return {range.first, range.afterLast}; }

// A star matches any text. Only the last one need be tried again.
bool matches(std::string_view pattern, std::string_view name) {
  size_t at = 0;
  size_t star = SIZE_MAX;
  for (size_t next = 0, resumed = 0; next < name.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = ++at;
      resumed = next;
    } else if (at < pattern.size() && pattern[at] == name[next]) {
      ++at;
      ++next;
    } else if (star != SIZE_MAX) {
      at = star;
      next = ++resumed;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

// Returns the text before the first mark, and leaves that after it.
std::string_view take_until(char mark, std::string_view& text) {
  const std::string_view before = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(before.size() + 1, text.size()));
  return before;
}

std::string_view name_of(std::string_view parameter) {
  return {parameter.begin(), std::ranges::find(parameter, '=')};
}

// A browser reads a backslash as a slash, and removes tabs, line ends and trailing spaces. Other
// clients escape them, so such a URL equals neither reading.
bool has_ambiguous_byte(std::string_view url, bool is_end_of_url) {
  const auto is_ambiguous = [](char byte) {
    return byte == '\\' || byte == '\t' || byte == '\r' || byte == '\n';
  };
  return std::ranges::any_of(url, is_ambiguous) ||
         (is_end_of_url && static_cast<uint8_t>(url.back()) <= ' ');
}

// Whether a fragment selects a page of a single-page application, and not a position in a page.
bool is_route(std::string_view fragment) {
  return fragment.starts_with('!') || std::ranges::any_of(fragment, [](char byte) {
           return byte == '/' || byte == '?' || byte == '=';
         });
}

// Servers read a parameter by its position if it has no value or if its name has brackets.
bool is_positional(std::string_view name, std::string_view parameter) {
  return name.size() == parameter.size() || name.contains("%5B") || name.contains("%5D");
}

// Folds the case of a host's characters beyond ASCII. `host` and the result have normal escapes.
std::string fold_unicode_host(std::string_view host) {
  std::string decoded;
  for (size_t at = 0; at < host.size(); ++at) {
    const std::optional<char> byte = escaped_byte(host.substr(at));
    const bool is_beyond_ascii = byte && static_cast<uint8_t>(*byte) >= 0x80;
    decoded += is_beyond_ascii ? *byte : host[at];
    at += is_beyond_ascii ? 2 : 0;
  }
  ByteBuffer folded;
  for (Bytes rest = to_bytes(decoded); !rest.empty();) {
    const Bytes character = rest.first(first_character(rest).size);
    rest = rest.subspan(character.size());
    // IDNA 2008 keeps sharp s apart from "ss", and final sigma apart from sigma.
    if (std::ranges::contains(std::array{"ß"sv, "ẞ"sv, "ς"sv}, to_text(character))) {
      folded.append(character);
    } else {
      append_case_folded(character, folded);
    }
  }
  ByteBuffer escaped;
  return std::string(with_normal_escapes(to_text(folded.bytes()), true, escaped));
}

}  // namespace

UrlNormaliser::UrlNormaliser(const KeySettings& settings, InstructionSet set)
    : scans_(get_url_scans(set)), is_version_1_(settings.url_version == 1) {
  for (const std::string& pattern : settings.dropped_params) {
    out_.clear();
    settings.ignore_case ? static_cast<void>(append_case_folded(to_bytes(pattern), out_))
                         : out_.append(pattern);
    dropped_.emplace_back(with_normal_escapes(to_text(out_.bytes()), false, escaped_));
  }
}

bool UrlNormaliser::has_normal_escapes(std::string_view url) {
  for (size_t at = url.find('%'); at < url.size(); at = url.find('%', at + 3)) {
    const std::optional<char> byte = escaped_byte(url.substr(at));
    if (!byte || get_kind(*byte) == unreserved || url[at + 1] > 'F' || url[at + 2] > 'F')
      return false;
  }
  return true;
}

bool UrlNormaliser::has_normal_query(std::string_view url) const {
  take_until('?', url);
  if (url.ends_with('&')) return false;
  for (std::string_view last; !url.empty();) {
    const std::string_view parameter = take_until('&', url);
    const std::string_view name = name_of(parameter);
    if (parameter.empty() || name < std::exchange(last, name) || is_dropped(name)) return false;
  }
  return true;
}

bool UrlNormaliser::is_dropped(std::string_view name) const {
  return std::ranges::any_of(dropped_,
                             [&](const std::string& pattern) { return matches(pattern, name); });
}

Bytes UrlNormaliser::rewrite(Bytes text) {
  std::string_view rest = to_text(text);
  if (rest.size() > kLongestUrl) return text;
  out_.clear();
  size_t origin = add_simple_origin(rest);
  if (origin == 0) origin = add_parsed_origin(rest);
  if (origin == 0) return text;
  const std::string_view normal_origin = to_text(out_.bytes());
  const bool has_web_scheme =
      normal_origin.starts_with("https:") ||
      !default_port(normal_origin.substr(0, normal_origin.find(':'))).empty();
  if (!is_version_1_ &&
      (!has_web_scheme || has_ambiguous_byte(rest.substr(0, origin), origin == rest.size())))
    return text;
  rest.remove_prefix(origin);
  const size_t plain = scans_.first_to_escape(to_bytes(rest));
  if (!is_version_1_ && plain < rest.size() && has_ambiguous_byte(rest.substr(plain), true))
    return text;
  std::string_view fragment = rest.substr(plain);
  rest = rest.substr(0, plain + take_until('#', fragment).size());
  if (plain < rest.size()) rest = with_normal_escapes(rest, false, escaped_);
  const size_t path_offset = out_.size();
  add_path(take_until('?', rest));
  if (!is_version_1_ && !dropped_.empty()) drop_path_parameters(path_offset);
  add_query(rest);
  // A browser hides the directives after ":~:" from the page.
  fragment = fragment.substr(0, fragment.find(":~:"));
  if (!is_version_1_ && is_route(fragment)) {
    out_.push_back('#');
    out_.append(with_normal_escapes(fragment, false, escaped_));
  }
  return out_.bytes();
}

// Nearly all are just a scheme and a host's name, for which the parser would take most of the time.
size_t UrlNormaliser::add_simple_origin(std::string_view url) {
  const auto take_name = [&](size_t at) {
    return url.substr(at, scans_.end_of_name(to_bytes(url.substr(at))));
  };
  const std::string_view scheme = take_name(0);
  if (scheme.empty() || scheme[0] < 'A' || !url.substr(scheme.size()).starts_with("://")) return 0;
  const std::string_view host = take_name(scheme.size() + 3);
  const size_t size = scheme.size() + 3 + host.size();
  if (host.empty() || size > kLongestOrigin ||
      (size < url.size() && !kOriginEnds.contains(url[size])))
    return 0;
  uint8_t* out = out_.ensure_capacity(size);
  out_.set_end(copy_padded(to_bytes(url.substr(0, size)), out));
  // Of these bytes, that changes only the capitals.
  for (size_t at = 0; at < size; at += 32) {
    for (size_t i = 0; i < 32; ++i) out[at + i] |= 0x20;
  }
  return size;
}

size_t UrlNormaliser::add_parsed_origin(std::string_view url) {
  const size_t colon = url.find(':');
  if (colon >= kLongestOrigin || !url.substr(colon).starts_with("://") ||
      url.substr(0, colon).contains('%'))
    return 0;
  const size_t size = std::min(url.find_first_of(kOriginEnds, colon + 3), url.size());
  if (size > kLongestOrigin) return 0;
  const std::string_view origin = with_normal_escapes(url.substr(0, size), true, escaped_);
  UriUriA parts{};
  const int status = uriParseSingleUriExA(&parts, origin.begin(), origin.end(), nullptr);
  if (status == URI_ERROR_MALLOC) throw std::bad_alloc();
  if (status != URI_SUCCESS) return 0;
  const std::string_view scheme = text_in(parts.scheme);
  const std::string_view host = text_in(parts.hostText);
  const std::string_view port = text_in(parts.portText);
  uriFreeUriMembersA(&parts);
  if (scheme.empty() || host.empty()) return 0;
  add_host(scheme, host, port);
  return size;
}

// They lie in one text, with any user between the first two.
void UrlNormaliser::add_host(std::string_view scheme, std::string_view host,
                             std::string_view port) {
  if (host.begin()[-1] == '[') host = {host.begin() - 1, host.end() + 1};
  while (port.size() > 1 && port[0] == '0') port.remove_prefix(1);
  append_in_lower_case(scheme, out_);
  const bool has_port = !port.empty() && port != default_port(to_text(out_.bytes()));
  out_.append(std::string_view(scheme.end(), host.begin()));
  if (!is_version_1_ && host.contains('%')) {
    append_in_lower_case(fold_unicode_host(host), out_);
  } else {
    append_in_lower_case(host, out_);
  }
  if (!has_port) return;
  out_.push_back(':');
  out_.append(port);
}

void UrlNormaliser::add_path(std::string_view path) {
  if (path.empty()) return out_.push_back('/');
  if (!path.contains('.')) return out_.append(path);
  const size_t root = out_.size();
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/', 1));
    path.remove_prefix(segment.size());
    if (segment != "/." && segment != "/..") {
      out_.append(segment);
      continue;
    }
    if (segment == "/.." && out_.size() > root) out_.truncate(to_text(out_.bytes()).rfind('/'));
    if (path.empty()) out_.push_back('/');
  }
}

void UrlNormaliser::drop_path_parameters(size_t path_offset) {
  if (!to_text(out_.bytes()).substr(path_offset).contains(';')) return;
  const std::string path(to_text(out_.bytes()).substr(path_offset));
  out_.truncate(path_offset);
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find_first_of("/;", 1));
    rest.remove_prefix(part.size());
    if (part[0] != ';' || !part.contains('=') || !is_dropped(name_of(part.substr(1))))
      out_.append(part);
  }
}

// Parameters of one name keep their order, which a server may read.
void UrlNormaliser::add_query(std::string_view query) {
  parameters_.clear();
  while (!query.empty()) {
    const std::string_view parameter = take_until('&', query);
    if (!parameter.empty() && !is_dropped(name_of(parameter)))
      parameters_.emplace_back(name_of(parameter), parameter);
  }
  if (is_version_1_ || parameters_.size() < 2 ||
      std::ranges::none_of(parameters_,
                           [](const auto& one) { return is_positional(one.first, one.second); })) {
    std::ranges::sort(parameters_, {},
                      [](const auto& one) { return std::pair(one.first, one.second.data()); });
  }
  for (uint8_t mark = '?'; const auto& [name, parameter] : parameters_) {
    out_.push_back(std::exchange(mark, '&'));
    out_.append(parameter);
  }
}

}  // namespace keysieve
