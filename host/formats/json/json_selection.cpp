#include "host/formats/json/json_selection.h"

#include <ranges>
#include "host/formats/json/json_fields.h"
#include "host/keys/unicode.h"
#include "host/records/path_steps.h"

namespace keysieve {
namespace {

// Evaluates paths on JSON text that has been validated.
class PathEvaluator {
 public:
  PathEvaluator(ByteBuffer& decoded, ByteBuffer& out) : decoded_(decoded), out_(out) {}

  // Returns the value at `path`, or nothing. A `*` gives an array with an element for each one that
  // it selects, unless all those are absent or null.
  std::string_view evaluate(std::string_view value, std::string_view path) {
    value = follow_to_wildcard(value, path);
    if (value.empty() || path.empty()) return value;
    out_.clear();
    append_selection(value, path);
    return has_value_ ? to_text(out_.bytes()) : has_null_ ? "null" : "";
  }

 private:
  bool is_named(std::string_view spelled_name, std::string_view name) {
    decoded_.clear();
    append_unescaped(to_bytes(spelled_name.substr(1, spelled_name.size() - 2)), decoded_);
    return to_text(decoded_.bytes()) == name;
  }

  std::string_view find_element(std::string_view array, std::string_view step) {
    const std::optional<int64_t> index = parse_index_step(step);
    if (!index) return "";
    size_t size = *index < 0 ? 0 : SIZE_MAX;
    if (*index < 0) for_each_json_child(array, [&](auto, auto) { ++size; });
    const std::optional<size_t> offset = resolve_index(*index, size);
    std::string_view found;
    size_t next = 0;
    for_each_json_child(array, [&](auto, std::string_view element) {
      if (next++ == offset) found = element;
    });
    return found;
  }

  // Stops at an array that `path` then selects from with `*`.
  std::string_view follow_to_wildcard(std::string_view value, std::string_view& path) {
    while (!path.empty() && !value.empty()) {
      std::string_view rest = path;
      const std::string_view step = pop_step(rest);
      if (value[0] == '[' && step == kWildcardStep) break;
      std::string_view child;
      if (value[0] == '[') child = find_element(value, step);
      if (value[0] == '{') {
        for_each_json_child(value, [&](std::string_view name, std::string_view member) {
          if (is_named(name, step)) child = member;
        });
      }
      value = child;
      path = rest;
    }
    return value;
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call takes a step of the path
  void append_selection(std::string_view value, std::string_view path) {
    value = follow_to_wildcard(value, path);
    if (value.empty() || value == "null") {
      has_null_ |= !value.empty();
      return out_.append("null");
    }
    if (path.empty()) {
      has_value_ = true;
      if (value[0] != '"') return out_.append(value);
      decoded_.clear();
      append_unescaped(to_bytes(value.substr(1, value.size() - 2)), decoded_);
      return append_quoted(to_text(decoded_.bytes()), out_);
    }
    pop_step(path);
    out_.push_back('[');
    const size_t first_offset = out_.size();
    // NOLINTNEXTLINE(misc-no-recursion)
    for_each_json_child(value, [&](auto, std::string_view element) {
      if (out_.size() > first_offset) out_.push_back(',');
      append_selection(element, path);
    });
    out_.push_back(']');
  }

  ByteBuffer& decoded_;
  ByteBuffer& out_;
  bool has_value_ = false;
  bool has_null_ = false;
};

}  // namespace

void append_partition_value(const PartitionColumn& column, const PartitionValues& values,
                            size_t index, ByteBuffer& out) {
  if (values.is_null(index)) return out.append("null");
  column.is_integer ? out.append(values.get_text(index))
                    : append_json_string(to_text(values.get_text(index)), out);
}

JsonSelection::JsonSelection(const ScanOptions& scan_options) : scan_options_(scan_options) {
  std::vector<KeyField> named = scan_options.key;
  for (const ValueField& value : scan_options.value_fields) named.push_back(value.field);
  for (const KeyField& key_field : named) {
    const std::string& name = key_field.name;
    Field& field = fields_.emplace_back(name);
    for (std::string_view rest = name; !rest.empty() && field.suffix.empty();) {
      const size_t offset = name.size() - rest.size();
      const std::string_view step = pop_step(rest);
      if (step == kWildcardStep || parse_index_step(step).value_or(0) < 0)
        field = {name.substr(0, std::max<size_t>(offset, 1) - 1), name.substr(offset)};
    }
    const auto column =
        std::ranges::find(scan_options.partition_columns, name, &PartitionColumn::name);
    if (column != scan_options.partition_columns.end())
      field.partition_column = column - scan_options.partition_columns.begin();
    is_trivial_ &= field.suffix.empty() && !field.partition_column;
  }
  buffers_ = std::vector<ByteBuffer>(fields_.size());
}

std::vector<std::string> JsonSelection::get_parser_paths() const {
  return fields_ | std::views::transform(&Field::prefix) | std::ranges::to<std::vector>();
}

std::span<const Bytes> JsonSelection::select_all(std::span<const Bytes> found, Bytes record,
                                                 const PartitionValues& partition) {
  values_.assign_range(found);
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    if (!field.suffix.empty()) {
      const Bytes root = field.prefix.empty() ? trim_white_space(record) : found[i];
      values_[i] =
          to_bytes(PathEvaluator(decoded_, buffers_[i]).evaluate(to_text(root), field.suffix));
    }
    if (!values_[i].empty() || !field.partition_column) continue;
    buffers_[i].clear();
    append_partition_value(scan_options_.partition_columns[*field.partition_column], partition,
                           *field.partition_column, buffers_[i]);
    values_[i] = buffers_[i].bytes();
  }
  return values_;
}

}  // namespace keysieve
