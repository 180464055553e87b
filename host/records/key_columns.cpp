#include "host/records/key_columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/keys/unicode.h"
#include "host/records/input_options.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

size_t get_column(const KeyField& field, const Names* names, std::string_view option,
                  bool is_text) {
  const size_t columns = names == nullptr ? SIZE_MAX : names->size();
  if (field.number && *field.number >= 1 && *field.number <= columns) return *field.number - 1;
  if (names == nullptr) {
    throw UsageError(fmt::format("with --no-header, {} takes column numbers from 1, not {}", option,
                                 quote(field.name)));
  }
  const std::vector<size_t> named = columns_named(*names, field.name);
  if (named.empty()) {
    throw Error(fmt::format("there is no column {}; the columns found are {}{}", quote(field.name),
                            format_name_list(*names),
                            is_text
                                ? ". If that row is a title above the header, skip it with --skip; "
                                  "if the delimiter is another, name it with --delimiter"
                                : ""));
  }
  if (field.number) {
    throw Error(fmt::format(
        "a bare number in {} is a position, from 1 to {}; for the column called {}, say {} "
        "'\"{}\"'",
        option, columns, field.name, option, field.name));
  }
  if (named.size() > 1) {
    throw Error(fmt::format("columns {} and {} are both called {}; give it by number", named[0] + 1,
                            named[1] + 1, quote(field.name)));
  }
  return named[0];
}

}  // namespace

std::string format_name_list(const Names& names) {
  constexpr size_t kMaxListed = 30;
  Names quoted;
  for (size_t i = 0; i < std::min(names.size(), kMaxListed); ++i)
    quoted.push_back(quote(names[i], 60));
  return fmt::format("{}{}", fmt::join(quoted, ", "), names.size() > kMaxListed ? ", ..." : "");
}

std::string loose_form(std::string_view name) {
  ByteBuffer folded;
  append_case_folded(trim_white_space(to_bytes(name)), folded);
  return std::string(to_text(folded.bytes()));
}

std::vector<size_t> columns_named(const Names& names, const std::string& name) {
  std::vector<size_t> exact;
  std::vector<size_t> loose;
  const std::string requested = loose_form(name);
  for (size_t column = 0; column < names.size(); ++column) {
    if (names[column] == name) exact.push_back(column);
    if (loose_form(names[column]) == requested) loose.push_back(column);
  }
  return exact.empty() ? loose : exact;
}

std::vector<size_t> find_key_columns(const std::vector<KeyField>& fields, const Names* names,
                                     std::string_view option, bool is_text) {
  std::vector<size_t> columns;
  for (const KeyField& field : fields) {
    const size_t column = get_column(field, names, option, is_text);
    if (std::ranges::contains(columns, column))
      throw Error(fmt::format("{} names column {} twice", option, column + 1));
    columns.push_back(column);
  }
  return columns;
}

std::vector<size_t> find_excepted_columns(const ScanOptions& scan_options, const Names* names) {
  std::vector<KeyField> fields = scan_options.except;
  if (scan_options.may_lack_excepted && names != nullptr) {
    std::erase_if(fields, [&](const KeyField& field) {
      return field.number ? *field.number > names->size()
                          : columns_named(*names, field.name).empty();
    });
  }
  std::vector<size_t> columns =
      find_key_columns(fields, names, "--except", is_delimited(scan_options.input.format));
  std::ranges::sort(columns);
  return columns;
}

std::vector<size_t> find_compared_partitions(std::span<const PartitionColumn> columns,
                                             const std::vector<KeyField>& except) {
  std::vector<size_t> indexes;
  for (size_t index = 0; index < columns.size(); ++index)
    if (!std::ranges::contains(except, columns[index].name, &KeyField::name))
      indexes.push_back(index);
  return indexes;
}

void validate_added_name(const ScanOptions& scan_options, const Names& names) {
  if (scan_options.added_column_name.empty() ||
      columns_named(names, scan_options.added_column_name).empty())
    return;
  throw Error(fmt::format("it already has a column {}, which this job adds; rename that column",
                          quote(scan_options.added_column_name)));
}

void check_key_width(const ScanOptions& scan_options, size_t columns) {
  if (columns == 0 && !scan_options.except.empty())
    throw Error("--except leaves no column for the key, so all rows would be equal");
  const bool is_other_whole_line =
      scan_options.other_format == Format::lines ||
      (scan_options.other_format == Format::jsonl && scan_options.other_key_fields == 0);
  if (is_other_whole_line && scan_options.key.empty() && columns > 1) {
    throw Error(
        "its rows have several cells, so none can equal a line of the other input; name a column "
        "with --key or --other-key, or the other's format with --format or --other-format");
  }
  if (!scan_options.except.empty() && scan_options.other_key_fields != 0 &&
      scan_options.other_key_fields != columns) {
    throw Error(fmt::format(
        "--except leaves {} columns and the other input's key has {}, so none could match", columns,
        scan_options.other_key_fields));
  }
}

void validate_record_partitions(const ScanOptions& scan_options) {
  if (!scan_options.key.empty() || scan_options.tokens.is_enabled()) return;
  Names names;
  for (const size_t index :
       find_compared_partitions(scan_options.partition_columns, scan_options.except))
    names.push_back(loose_form(scan_options.partition_columns[index].name));
  scan_options.column_orders->validate_record_partitions(names);
}

std::vector<uint32_t> order_columns(const ScanOptions& scan_options, Names names,
                                    std::span<const size_t> excepted) {
  for (size_t i = excepted.size(); i-- > 0;)
    names.erase(names.begin() + static_cast<ptrdiff_t>(excepted[i]));
  if (scan_options.tokens.mode == TokenMode::words) return {};
  scan_options.column_orders->validate_columns(names);
  const size_t generated_count =
      find_compared_partitions(scan_options.partition_columns, scan_options.except).size() +
      (scan_options.has_pandas_index ? 1 : 0);
  if (names.size() > 1 && names.size() <= generated_count + 1)
    scan_options.column_orders->validate_widened_column(names);
  return scan_options.column_orders->get_column_permutation(names);
}

}  // namespace keysieve
