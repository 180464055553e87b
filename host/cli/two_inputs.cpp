#include "host/cli/two_inputs.h"

#include <fmt/format.h>

#include "host/io/file_names.h"
#include "host/records/input_files.h"
#include "host/records/input_options.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve::cli {
namespace {

// The one that all its files have by their names, if there is one.
std::optional<Format> named_format(const Input& input) {
  std::optional<Format> format;
  bool agree = true;
  for_each_file(input, [&](const FoundFile& file) {
    if (file.is_in_directory && file.status.st_size == 0) return;
    const std::optional<Format> own = format_by_extension(file.path);
    agree &= own && (!format || own == format);
    format = own;
  });
  return agree ? format : std::nullopt;
}

// --format is there for A's sake. It is B's too, unless B's name tells a format of its own.
Format other_format_under(Format given, const Input& first, const Input& other) {
  if (!has_fields(given))
    return format_by_extension(other.paths[0]) == Format::parquet ? Format::parquet : given;
  const std::optional<Format> named = named_format(other);
  if (!named) return given;
  if (named != named_format(first)) return *named;
  if (named != Format::lines) return given;
  throw UsageError(
      fmt::format("{} may be {} like {}, or lines as its name says; choose with --other-format",
                  quote(other.paths[0]), name_of(given), quote(first.paths[0])));
}

}  // namespace

std::pair<Input, Input> two_inputs(const Arguments& arguments) {
  std::pair both(arguments.input, arguments.input);
  auto& [first, other] = both;
  first.paths = arguments.operands;
  other.paths = arguments.other_paths;
  if (other.paths.empty()) {
    other.paths = {first.paths.back()};
    first.paths.pop_back();
  }
  other.key = arguments.other_key;
  other.id = arguments.other_id;
  other.format = arguments.other_format != Format::by_extension
                     ? arguments.other_format
                     : other_format_under(first.format, first, other);
  if (first.key.empty() && !other.key.empty()) first.nulls.clear();
  // Options for tables go to whichever inputs are tables.
  const std::pair formats(format_of(first), format_of(other));
  if (is_delimited(formats.first) != is_delimited(formats.second)) {
    Input& plain = is_delimited(formats.first) ? other : first;
    plain.delimiter.reset();
    plain.header.reset();
    plain.quote = Quote::by_content;
    plain.skip = 0;
  }
  if ((formats.first == Format::parquet) != (formats.second == Format::parquet)) {
    Input& columnar = formats.first == Format::parquet ? first : other;
    columnar.encoding.clear();
    columnar.nul_terminated = false;
  }
  return both;
}

}  // namespace keysieve::cli
