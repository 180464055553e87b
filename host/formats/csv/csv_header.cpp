#include "host/formats/csv/csv_header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "host/formats/csv/first_row.h"
#include "host/keys/unicode.h"
#include "host/records/input_options.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

constexpr std::string_view kUsualDelimiters = ",;\t|";

bool is_blank(std::string_view line, uint8_t terminator) {
  line.remove_prefix(line.empty() ? 0 : leading_marks(to_bytes(line).data()));
  return line == std::string(1, static_cast<char>(terminator)) || line == "\r\n";
}

std::string_view next_line(FilePrefix& prefix) {
  prefix.detect_csv_cr_terminator();
  return prefix.peek_line();
}

// Excel's "sep=;".
std::optional<char> take_separator_line(FilePrefix& prefix) {
  const std::string_view line = next_line(prefix);
  if (line.size() < 6 || !line.starts_with("sep=") ||
      !is_blank(line.substr(5), prefix.terminator()) || !can_be_delimiter(line[4])) {
    return std::nullopt;
  }
  const char delimiter = line[4];
  prefix.consume(line);
  return delimiter;
}

bool is_number(std::string text) {
  std::ranges::replace(text, ',', '.');
  const size_t sign = text.starts_with('+') || text.starts_with('-') ? 1 : 0;
  double value = 0;
  const char* end = text.data() + text.size();
  return text.find_first_of("0123456789") <= sign + 1 &&
         std::from_chars(text.data() + sign, end, value).ptr == end;
}

// pandas calls columns that have no names 0, 1, 2 and so on.
bool may_be_record(const Names& cells) {
  size_t numbers = 0;
  bool counts_up = true;
  for (const std::string& cell : cells) {
    const std::string text(to_text(trim_white_space(to_bytes(cell))));
    if (text.empty() || text == "\\N") continue;
    if (!is_number(text)) return false;
    counts_up &= text == std::to_string(numbers++);
  }
  return !counts_up;
}

void check_header(const ScanOptions& scan_options, const FirstRow& row) {
  if (scan_options.terminator() != 0 && row.text.contains('\0'))
    throw Error("the header has NUL bytes; if it is UTF-16, use --encoding utf-16le");
  if (!scan_options.input.header && may_be_record(row.cells)) {
    throw Error(
        "the first row has nothing but numbers; use --no-header if it is a record, or --header if "
        "it names the columns");
  }
}

// A file's columns: those of its header, and then the partition columns that the header lacks.
class CsvColumns {
 public:
  CsvColumns(const ScanOptions& scan_options, const FirstRow& row)
      : scan_options_(scan_options), has_header_(row.shape.has_header) {
    if (has_header_) names_ = row.cells;
    own_count_ = names_.size();
    for (size_t index = 0; index < scan_options.partition_columns.size(); ++index) {
      const std::string& name = scan_options.partition_columns[index].name;
      if (has_header_ && !columns_named(row.cells, name).empty()) continue;
      names_.push_back(name);
      partition_columns_.push_back(kFirstPartitionColumn + index);
    }
  }

  const Names& get_names() const { return names_; }
  const std::vector<size_t>& get_partition_columns() const { return partition_columns_; }

  std::vector<size_t> find_columns(const std::vector<KeyField>& fields,
                                   std::string_view option) const {
    if (has_header_) return to_table_indexes(find_key_columns(fields, &names_, option));
    // Without a header, only partition columns have names.
    std::vector<size_t> columns;
    for (const KeyField& field : fields) {
      const std::vector<size_t> named =
          field.number ? std::vector<size_t>() : columns_named(names_, field.name);
      columns.push_back(named.empty() ? std::min(find_key_columns({field}, nullptr, option)[0],
                                                 kFirstPartitionColumn - 1)
                                      : partition_columns_[named[0]]);
      if (std::ranges::count(columns, columns.back()) > 1)
        throw Error(fmt::format("{} names column {} twice", option, field.name));
    }
    return columns;
  }

  // In ascending order.
  std::vector<size_t> find_excepted() const {
    if (has_header_) return to_table_indexes(find_excepted_columns(scan_options_, &names_));
    std::vector<size_t> columns = find_columns(scan_options_.except, "--except");
    std::ranges::sort(columns);
    return columns;
  }

 private:
  std::vector<size_t> to_table_indexes(std::vector<size_t> name_indexes) const {
    for (size_t& index : name_indexes)
      if (index >= own_count_) index = partition_columns_[index - own_count_];
    return name_indexes;
  }

  const ScanOptions& scan_options_;
  bool has_header_;
  Names names_;
  size_t own_count_;
  std::vector<size_t> partition_columns_;
};

void take_names(const ScanOptions& scan_options, FirstRow& row, const CsvColumns& columns,
                CsvHeader& header) {
  Names& names = row.cells;
  for (std::string& name : names) name = loose_form(name);
  header.row = std::move(row.text);
  header.layout = fmt::format(
      "{}", fmt::join(names, std::string(1, static_cast<char>(header.shape.delimiter))));
  if (header.layout.empty()) header.layout = "\"\"";
  if (!scan_options.key.empty()) return;
  header.may_be_title =
      std::all_of(names.begin() + 1, names.end(), std::mem_fn(&std::string::empty));
  names = columns.get_names() | std::views::transform(loose_form) | std::ranges::to<Names>();
  header.permutation = order_columns(scan_options, std::move(names),
                                     find_excepted_columns(scan_options, &columns.get_names()));
}

void interpret(const ScanOptions& scan_options, FirstRow& row, CsvHeader& header) {
  const bool has_header = header.shape.has_header;
  if (has_header) check_header(scan_options, row);
  const CsvColumns columns(scan_options, row);
  if (has_header) validate_added_name(scan_options, columns.get_names());
  header.key_columns = columns.find_columns(scan_options.key, scan_options.key_option);
  header.excepted_columns = columns.find_excepted();
  for (const ValueField& value : scan_options.value_fields)
    header.value_columns.push_back(columns.find_columns({value.field}, value.option)[0]);
  for (const size_t column : columns.get_partition_columns()) {
    header.missing_partition_indexes.push_back(column - kFirstPartitionColumn);
    if (scan_options.key.empty() && !header.is_excepted(column))
      header.partition_columns.push_back(column);
  }
  check_key_width(scan_options, header.count_compared_columns() + header.partition_columns.size());
  if (has_header) take_names(scan_options, row, columns, header);
}

}  // namespace

CsvHeader read_csv_header(const ScanOptions& scan_options, FilePrefix& prefix) {
  const Input& input = scan_options.input;
  for (uint64_t line = 0; line < input.skip && !next_line(prefix).empty(); ++line)
    prefix.consume(prefix.peek_line());
  const bool is_csv = input.format == Format::csv;
  const std::optional<char> announced = is_csv ? take_separator_line(prefix) : std::nullopt;
  for (std::string_view line; line = next_line(prefix), is_blank(line, prefix.terminator());)
    prefix.consume(line);

  std::string delimiters(is_csv ? kUsualDelimiters : "\t");
  if (input.delimiter || announced) delimiters = input.delimiter ? *input.delimiter : *announced;
  const CsvShape shape{static_cast<uint8_t>(delimiters[0]),
                       prefix.terminator(),
                       0,
                       input.header.value_or(true),
                       is_csv,
                       prefix.is_pipe(),
                       input.quote,
                       scan_options.instruction_set};
  if (prefix.text().empty()) return {shape, {shape.quotings(), {}}};

  std::vector<KeyField> header_fields = scan_options.named_fields();
  std::erase_if(header_fields, [&](const KeyField& field) {
    return std::ranges::contains(scan_options.partition_columns, field.name,
                                 &PartitionColumn::name);
  });
  FirstRow row = read_first_row(prefix, shape, delimiters, header_fields);
  CsvHeader header{row.shape, row.quoting};
  header.uses_crlf = row.text.ends_with("\r\n");
  try {
    interpret(scan_options, row, header);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& problem) {
    prefix.fail(problem.what());
  }
  prefix.consume(prefix.text().substr(0, header.row.size()));
  return header;
}

}  // namespace keysieve
