#include "host/records/input_options.h"

#include <array>

#include "host/io/transcoding.h"
#include "host/records/key_fields.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

void reject_if(bool wrong, const std::string& problem) {
  if (wrong) throw UsageError(problem);
}

}  // namespace

std::string name_of(Format format) {
  constexpr std::array kNames{"", "lines", "csv", "tsv", "jsonl", "binary", "parquet"};
  return kNames.at(static_cast<size_t>(format));
}

void check_settings(const KeySettings& settings) {
  constexpr size_t kMaxPatterns = 1000;
  constexpr size_t kLongestPattern = 255;
  reject_if(settings.type != KeyType::text && settings.ignore_case,
            "--ignore-case is for text keys, not integers");
  reject_if(settings.type != KeyType::text && settings.url, "--url is for text keys, not integers");
  reject_if(settings.url_version != KeySettings().url_version &&
                !(settings.url && settings.url_version == 1),
            "KeySettings::url_version must be 2, or 1 with KeySettings::url");
  reject_if(!settings.url && !settings.dropped_params.empty(), "--drop-param needs --url");
  reject_if(settings.dropped_params.size() > kMaxPatterns,
            "--drop-param is given at most 1,000 times");
  for (const std::string& pattern : settings.dropped_params) {
    reject_if(pattern.empty() || pattern.size() > kLongestPattern ||
                  pattern.find_first_of("&=\0", 0, 3) < pattern.size(),
              "--drop-param takes one parameter's name, of up to 255 bytes, such as 'utm_*'; not " +
                  quote(pattern, 60));
  }
}

void check_options(const Input& input) {
  const bool table = is_delimited(input.format);
  const bool integers = input.settings.type != KeyType::text;
  const std::string read_as = "the input is read as " + name_of(input.format);
  reject_if(!input.key.empty() && !has_fields(input.format),
            "--key needs fields, and " + read_as + "; use --format csv, tsv or jsonl");
  reject_if(!input.except.empty() && !has_fields(input.format),
            "--except needs fields, and " + read_as + "; use --format csv, tsv or jsonl");
  reject_if(!input.except.empty() && !input.key.empty(), "give --key or --except, not both");
  reject_if(!input.except.empty() && integers && !has_columns(input.format),
            "an integer --type needs a key of one field");
  reject_if(!table && (input.delimiter || input.header || input.skip > 0 ||
                       input.quote != Quote::by_content),
            "--delimiter, --quote, --header, --no-header and --skip are for tables, and " +
                read_as + "; use --format csv or tsv");
  reject_if(input.delimiter && !can_be_delimiter(*input.delimiter),
            "--delimiter cannot be a quote, a line end or a byte of the byte-order mark");
  reject_if(input.delimiter == '\\' && input.quote == Quote::backslash,
            "a backslash cannot be both the delimiter and the escape");
  reject_if(!input.nulls.empty() && input.key.empty(),
            "--null is for the fields of --key and --keep");
  reject_if(input.format == Format::binary && !integers,
            "--format binary needs --type u32, i32, u64 or i64");
  reject_if(input.format == Format::binary && (input.nul_terminated || input.settings.trim),
            "-z and --trim are for text, and " + read_as);
  check_settings(input.settings);
  reject_if(input.settings.url && input.format == Format::jsonl && input.key.empty(),
            "--url needs the member that has the URL; name it with --key");
  reject_if(integers && input.key.size() > 1, "an integer --type needs a key of one field");
  reject_if(input.format == Format::binary && !input.encoding.empty(),
            "--encoding is for text, and " + read_as);
  reject_if(input.format == Format::parquet && (input.nul_terminated || !input.encoding.empty()),
            "-z and --encoding are for text, and " + read_as);
  if (!input.encoding.empty()) check_encoding(input.encoding);
  parse_key_fields(input.key);
  parse_key_fields(input.except, "--except");
}

}  // namespace keysieve
