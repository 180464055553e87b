// JSON Lines.
#include <fmt/format.h>
#include "host/formats/json/json_fields.h"
#include "host/formats/json/json_members.h"
#include "host/formats/json/json_selection.h"
#include "host/formats/text/syntax.h"
#include "host/io/file_names.h"
#include "host/keys/unicode.h"
#include "host/records/field_values.h"
#include "host/records/key_columns.h"

namespace keysieve {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

struct JsonParser {
  explicit JsonParser(const ScanOptions& own)
      : scan_options(&own),
        selection(own),
        fields(selection.get_parser_paths(), own.added_column_name),
        members(own.except, own.input.settings.trim),
        compared_partitions(find_compared_partitions(own.partition_columns, own.except)) {}

  // The values of the key's fields, and then those of the value fields.
  std::span<const Bytes> find_values(Bytes record, const TextBatch& batch) {
    return selection.select(fields.find(record), record, batch.source_file->partition);
  }

  const ScanOptions* scan_options;
  JsonSelection selection;
  JsonFields fields;
  JsonMembers members;
  std::vector<size_t> compared_partitions;  // in a key of the whole record
};

// A thread keeps its parser's memory from batch to batch.
JsonParser& get_parser(const ScanOptions& scan_options, Batch& batch) {
  auto& kept = batch.scratch<std::optional<JsonParser>>();
  return kept && kept->scan_options == &scan_options ? *kept : kept.emplace(scan_options);
}

class JsonFinder final : public KeyFinder {
 public:
  JsonFinder(const ScanOptions& scan_options, uint8_t terminator)
      : scan_options_(scan_options), terminator_(terminator) {}

  void find(TextBatch& batch) const override {
    const TextKeys lines = split_lines(scan_options_.instruction_set, terminator_, batch);
    auto& bounds = batch.scratch<RecordBounds>();
    uint32_t* begins = bounds.begins.reserve(batch.line_count);
    uint32_t* ends = bounds.ends.reserve(batch.line_count);
    batch.spans = {batch.bytes.data(), begins, ends};
    batch.seen_field_mask = 0;
    for (size_t bit = 0; bit < scan_options_.except.size(); ++bit)
      batch.seen_field_mask |=
          uint64_t{std::ranges::contains(scan_options_.partition_columns,
                                         scan_options_.except[bit].name, &PartitionColumn::name)}
          << bit;
    JsonParser& parser = get_parser(scan_options_, batch);
    if (batch.long_record.size() > scan_options_.longest_for_each_thread)
      parser.fields.map_memory();
    std::optional<FieldValues> field_values;
    if (scan_options_.reads_values) field_values.emplace(scan_options_, batch, batch.line_count);
    KeyPacker packer = make_packer(scan_options_, batch);
    std::vector<Bytes> fields;
    for (size_t i = 0; i < batch.line_count; ++i) {
      const Bytes line(lines[i].bytes, lines[i].size);
      if (to_text(line).find_first_not_of(kSpaces) == std::string_view::npos) continue;
      *begins++ = lines.starts[i];
      *ends++ = lines.starts[i + 1];
      try {
        std::span<const Bytes> values = parser.find_values(line, batch);
        if (field_values)
          add_values(values.subspan(scan_options_.key.size()), lines.starts[i], batch,
                     *field_values);
        values = values.first(scan_options_.key.size());
        if (values.empty()) {
          fields.assign(1, scan_options_.except.empty() ? packer.trimmed(line)
                                                        : parser.members.canonical(line));
          for (const size_t column : parser.compared_partitions)
            fields.push_back(packer.trimmed(batch.source_file->partition.get_text(column)));
          packer.add_key(fields);
          batch.seen_field_mask |= parser.members.names_met();
        } else if (decode(values, packer, batch, bounds.decoded, fields)) {
          packer.add_key(fields);
        } else {
          packer.add_record_without_key();
        }
      } catch (const Error& record_error) {
        throw RecordError(lines.starts[i], record_error);
      }
    }
    packer.finish();
    if (batch.long_record.size() > scan_options_.get_max_retained_bytes()) bounds.decoded.release();
  }

 private:
  // Nothing for a missing value. A string is appended to `decoded`, which has room.
  Bytes text_of_value(Bytes value, ByteBuffer& decoded) const {
    const size_t start = decoded.size();
    if (value.empty() || to_text(value) == "null" || to_text(value) == "NaN")
      return decoded.bytes().subspan(start);
    if (value[0] != '"') return value;
    append_unescaped(value.subspan(1, value.size() - 2), decoded);
    return decoded.bytes().subspan(start);
  }

  void add_values(std::span<const Bytes> values, size_t offset, TextBatch& batch,
                  FieldValues& field_values) const {
    ByteBuffer& decoded = batch.scratch<RecordBounds>().decoded;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i].empty())
        batch.seen_field_mask |= uint64_t{1} << (scan_options_.named_fields().size() + i);
      decoded.clear();
      decoded.ensure_capacity(values[i].size());
      field_values.add(i, text_of_value(values[i], decoded), false, offset);
    }
  }

  // Returns whether the record has a key.
  bool decode(std::span<const Bytes> values, const KeyPacker& packer, TextBatch& batch,
              ByteBuffer& decoded, std::vector<Bytes>& fields) const {
    decoded.clear();
    size_t max_size = 0;
    for (const Bytes value : values) max_size += value.size();
    decoded.ensure_capacity(max_size);
    fields.clear();
    bool has_key = false;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i].empty()) batch.seen_field_mask |= uint64_t{1} << i;
      fields.push_back(packer.to_key_field(text_of_value(values[i], decoded)));
      has_key |= !fields.back().empty();
    }
    return has_key;
  }

  const ScanOptions& scan_options_;
  uint8_t terminator_;
};

class JsonFormatter final : public RecordFormatter {
 public:
  explicit JsonFormatter(const ScanOptions& scan_options) : scan_options_(scan_options) {}

  void add_value(std::string_view name, ValueKind kind, Bytes value, Bytes record,
                 ByteBuffer& out) const override {
    const std::string_view text = to_text(record);
    const size_t inside = text.find('{') + 1;
    const std::string_view quote = kind == ValueKind::text ? "\"" : "";
    std::string_view spelled = to_text(value);
    if (kind == ValueKind::flag) spelled = spelled == "0" ? "false" : "true";
    const std::string_view comma = text[text.find_first_not_of(kSpaces, inside)] == '}' ? "" : ",";
    using namespace std::string_view_literals;
    for (const std::string_view chunk : {text.substr(0, inside), "\""sv, name, "\":"sv, quote,
                                         spelled, quote, comma, text.substr(inside)}) {
      out.append(chunk);
    }
  }

  std::vector<std::string> format_partition_values(const TextBatch& batch) const override {
    std::vector<std::string> members;
    for (const auto& [index, column] : std::views::enumerate(scan_options_.partition_columns)) {
      ByteBuffer member;
      append_json_string(column.name, member);
      member.push_back(':');
      append_partition_value(column, batch.source_file->partition, index, member);
      members.emplace_back(to_text(member.bytes()));
    }
    return members;
  }

  void add_partition_values(const TextBatch& batch, std::span<const std::string> members,
                            Bytes record, ByteBuffer& out) const override {
    append_with_members(batch, members, std::views::iota(size_t{0}, members.size()), record, out);
  }

  void write_key(TextBatch& batch, Bytes record, ByteBuffer& out) const override {
    record = record.subspan(leading_marks(record.data()));
    const Bytes line = record.first(record.size() - 1);
    JsonParser& parser = get_parser(scan_options_, batch);
    if (scan_options_.key.empty()) {
      ByteBuffer key;
      scan_options_.except.empty() ? key.append(line) : parser.members.write_kept(line, key);
      key.push_back(record.back());
      if (parser.compared_partitions.empty()) return out.append(key.bytes());
      return append_with_members(batch, format_partition_values(batch), parser.compared_partitions,
                                 key.bytes(), out);
    }
    const std::span<const Bytes> values = parser.find_values(line, batch);
    for (size_t i = 0; i < values.size(); ++i) {
      out.push_back(i == 0 ? '{' : ',');
      append_json_string(scan_options_.key[i].name, out);
      out.push_back(':');
      out.append(values[i].empty() ? "null" : to_text(values[i]));
    }
    out.push_back('}');
    out.push_back(record.back());
  }

 private:
  // Appends `record` with the members of the partition columns at `indexes`, except those that it
  // has itself.
  void append_with_members(const TextBatch& batch, std::span<const std::string> members,
                           const auto& indexes, Bytes record, ByteBuffer& out) const {
    const std::string_view text = to_text(record);
    const std::string_view object = trim_json_spaces(text.substr(leading_marks(record.data())));
    if (!object.starts_with('{') || !object.ends_with('}')) {
      throw Error(
          fmt::format("{}: a record that is not a JSON object cannot hold its partition values; "
                      "use --output-dir, which keeps the partition directories",
                      batch.source_file->name));
    }
    const auto closing_offset = static_cast<size_t>(&object.back() - text.data());
    out.append(text.substr(0, closing_offset));
    bool needs_comma = trim_json_spaces(object.substr(1)) != "}";
    for (const size_t index : indexes) {
      if (has_json_member(object, scan_options_.partition_columns[index].name)) continue;
      if (std::exchange(needs_comma, true)) out.push_back(',');
      out.append(members[index]);
    }
    out.append(text.substr(closing_offset));
  }

  const ScanOptions& scan_options_;
};

// Several lines that are each an array are JSON Lines.
bool is_one_array(FilePrefix& prefix) {
  const auto first_from = [&](size_t from) {
    size_t at = 0;
    while ((at = prefix.text().find_first_not_of(kSpaces, from)) == std::string_view::npos &&
           prefix.text().size() <= kLongestHeader && prefix.read_more()) {
    }
    return at;
  };
  const size_t begin = first_from(0);
  if (begin == std::string_view::npos || prefix.text()[begin] != '[') return false;
  const std::string_view line = prefix.peek_line(begin);
  return line[line.find_last_not_of(kSpaces)] != ']' || line.size() > kLongestHeader ||
         first_from(line.size()) == std::string_view::npos;
}

}  // namespace

Syntax read_json_syntax(const ScanOptions& scan_options, FilePrefix& prefix) {
  prefix.detect_cr_terminator();
  validate_record_partitions(scan_options);
  if (scan_options.format_is_by_name && get_inner_extension(prefix.path()) == "json" &&
      is_one_array(prefix)) {
    prefix.fail(
        "it is one JSON array, and JSON Lines has one value on each line; convert it with jq -c "
        "'.[]', or use --format jsonl if each line is a record");
  }
  return {std::make_unique<RecordEnds>(prefix.terminator()),
          std::make_unique<JsonFinder>(scan_options, prefix.terminator()),
          std::make_unique<JsonFormatter>(scan_options)};
}

}  // namespace keysieve
