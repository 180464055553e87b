#include "host/formats/text/file_prefix.h"

#include <fmt/format.h>

namespace keysieve {

bool FilePrefix::read_more() { return stream_.buffer_more(std::max(4 * kKiB, text().size() / 2)); }

std::string_view FilePrefix::peek_line(size_t from) {
  for (;;) {
    const size_t end = text().find(static_cast<char>(terminator_), from);
    if (end != std::string_view::npos) return text().substr(0, end + 1);
    from = text().size();
    if (from > kLongestHeader || !read_more()) return text();
  }
}

void FilePrefix::detect_cr_terminator() {
  if (terminator_ != '\n') return;
  const std::string_view line = peek_line().substr(0, kLongestHeader);
  if (line.ends_with('\n') || line.find('\r') >= line.size() - 1) return;
  if (!file_.has_lf || !file_.has_lf()) terminator_ = '\r';
}

// The delimiter and the quoting are not known yet, so any likely quote counts.
void FilePrefix::detect_csv_cr_terminator() {
  constexpr std::string_view kBeforeQuotes = ",;\t|\"";
  if (terminator_ != '\n') return;
  bool quoted = false;
  const auto has_byte = [&](size_t at) { return at < text().size() || read_more(); };
  for (size_t at = 0; at < kLongestHeader && has_byte(at); ++at) {
    const char byte = text()[at];
    if (byte == '\n' && !quoted) return;
    if (byte == '"' && (quoted || at == 0 || kBeforeQuotes.contains(text()[at - 1])))
      quoted = !quoted;
    if (byte == '\\' && has_byte(at + 1) && text()[at + 1] == '\r') ++at;
    if (quoted || byte != '\r') continue;
    if (!has_byte(at + 1) || text()[at + 1] == '\n') return;
    if (text()[at + 1] == '\r' && has_byte(at + 2) && text()[at + 2] == '\n')
      fail("its lines end in CR CR LF; convert it with tr -d '\\r'");
    terminator_ = '\r';
    return;
  }
  detect_cr_terminator();
}

void FilePrefix::consume(std::string_view start) {
  lines_ += static_cast<uint64_t>(std::ranges::count(start, static_cast<char>(terminator_)));
  stream_.consume(start.size());
}

void FilePrefix::fail(std::string_view problem) const {
  throw Error(fmt::format("{}, line {}: {}", file_.name, lines_ + 1, problem));
}

}  // namespace keysieve
