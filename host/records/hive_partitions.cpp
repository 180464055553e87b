#include "host/records/hive_partitions.h"

#include <fmt/format.h>

#include <charconv>

#include "host/keys/score_text.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

constexpr std::string_view kNullValue = "__HIVE_DEFAULT_PARTITION__";

// A percent sign that begins no escape stays, and so does a plus.
std::string decode_percent_escapes(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at + 2] + 1, byte, 16).ptr == &text[at + 2] + 1;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2 : 0;
  }
  return decoded;
}

struct Partition {
  std::string name;
  std::optional<std::string> value;
};

Partition parse_partition(std::string_view directory) {
  const size_t equals = directory.find('=');
  std::string value = decode_percent_escapes(directory.substr(equals + 1));
  return {decode_percent_escapes(directory.substr(0, equals)),
          value == kNullValue ? std::nullopt : std::optional(std::move(value))};
}

// Calls visit(name) for each directory of `path`, and returns the file's name.
template <class Callback>
std::string_view for_each_directory(std::string_view path, Callback visit) {
  for (size_t slash = 0; (slash = path.find('/')) < path.size(); path.remove_prefix(slash + 1))
    visit(path.substr(0, slash));
  return path;
}

std::vector<Partition> parse_partitions(std::string_view path) {
  std::vector<Partition> partitions;
  for_each_directory(path, [&](std::string_view directory) {
    if (is_partition_directory(directory)) partitions.push_back(parse_partition(directory));
  });
  return partitions;
}

bool is_shortest_integer(const std::string& text) {
  int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return std::to_string(value) == text;
}

}  // namespace

bool is_partition_directory(std::string_view name) { return name.contains('=') && name[0] != '='; }

PartitionValues::PartitionValues(std::span<const PartitionColumn> columns,
                                 std::string_view relative_path)
    : values_(columns.size()) {
  if (columns.empty()) return;
  for (const Partition& partition : parse_partitions(relative_path)) {
    const auto column = std::ranges::find(columns, partition.name, &PartitionColumn::name);
    if (column == columns.end() || !partition.value) continue;
    values_[static_cast<size_t>(column - columns.begin())] =
        Range{static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(partition.value->size())};
    text_ += *partition.value;
  }
  text_.append(kPadding, '\0');
}

void add_partition_columns(std::string_view relative_path, std::vector<PartitionColumn>& columns) {
  constexpr size_t kMaxColumns = 64;
  const std::vector<Partition> partitions = parse_partitions(relative_path);
  for (const Partition& partition : partitions) {
    if (std::ranges::count(partitions, partition.name, &Partition::name) > 1)
      throw Error(fmt::format("{} has two partition directories for the column {}; rename one",
                              quote(relative_path), quote(partition.name)));
    auto column = std::ranges::find(columns, partition.name, &PartitionColumn::name);
    if (column == columns.end()) column = columns.insert(column, {partition.name});
    column->is_integer &= !partition.value || is_shortest_integer(*partition.value);
  }
  if (columns.size() > kMaxColumns) {
    throw Error(
        fmt::format("the input's name=value directories, such as those of {}, name more than {} "
                    "partition columns",
                    quote(relative_path), kMaxColumns));
  }
}

std::string make_path_sort_key(std::string_view path) {
  std::string key;
  const std::string_view file_name = for_each_directory(path, [&](std::string_view directory) {
    if (is_partition_directory(directory)) {
      const std::optional<std::string> value = parse_partition(directory).value;
      const std::optional<TextScore> score = value ? get_score(*value, false) : std::nullopt;
      key += directory.substr(0, directory.find('=') + 1);
      key += !value ? "0" : score ? fmt::format("1{:032x}", score->value) : "2" + *value;
      key += '\0';
    }
    key.append(directory).push_back('/');
  });
  return key.append(file_name);
}

}  // namespace keysieve
