#include "host/records/output_name.h"

#include <fmt/format.h>

#include "host/io/file_names.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

bool fits(Format content, Format named) {
  if (content == Format::parquet || named == Format::parquet) return content == named;
  if (content == named || content == Format::by_extension) return true;
  // Any text is lines, and lines are a TSV that nothing is quoted in.
  return named == Format::lines ? content != Format::binary
                                : named == Format::tsv && content == Format::lines;
}

}  // namespace

void check_output_name(const std::string& path, Format content, std::string_view description) {
  const std::optional<Format> named = format_by_extension(path);
  if (!has_foreign_extension(path) && (!named || fits(content, *named))) return;
  throw UsageError(fmt::format(
      "{} would hold {}, and keysieve does not convert that to .{}; give the output another "
      "extension",
      quote(path), description, get_inner_extension(path)));
}

}  // namespace keysieve
