#include "host/formats/parquet/module/file_metadata.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace keysieve {
namespace {

using Json = nlohmann::ordered_json;

// Python writes NaN and Infinity, which are no JSON. Such a value in a frame's attrs must not hide
// its index.
std::string quote_non_finite_numbers(const std::string& text) {
  std::string json;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (!is_in_string && (rest.starts_with("NaN") || rest.starts_with("Infinity") ||
                          rest.starts_with("-Infinity"))) {
      const size_t size = rest[0] == 'N' ? 3 : rest[0] == 'I' ? 8 : 9;
      json.append(1, '"').append(rest.substr(0, size)).push_back('"');
      at += size - 1;
      continue;
    }
    json += text[at];
    if (text[at] == '"') is_in_string = !is_in_string;
    if (text[at] == '\\') json += text[++at];
  }
  return json;
}

// A text that is not JSON gives a value that has no members.
Json parse_json(const std::string& text) {
  constexpr int kMaxDepth = 200;  // dump() is recursive
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    return depth < kMaxDepth;
  };
  return Json::parse(quote_non_finite_numbers(text), limit_depth, false);
}

// Null if there is no such member.
const Json& get_member(const Json& object, const char* name) {
  static const Json kNull;
  return object.is_object() && object.contains(name) ? object[name] : kNull;
}

Json parse_value(const arrow::KeyValueMetadata* metadata, const std::string& key) {
  const int index = metadata == nullptr ? -1 : metadata->FindKey(key);
  return index < 0 ? Json() : parse_json(metadata->value(index));
}

// Ignores the order of members.
std::string dump_canonically(const Json& value) { return nlohmann::json(value).dump(); }

// The description of the only index, if that is a range.
const Json* find_range(const Json& pandas) {
  const Json& indexes = get_member(pandas, "index_columns");
  if (!indexes.is_array() || indexes.size() != 1 || get_member(indexes[0], "kind") != "range")
    return nullptr;
  const auto has_integer = [&](const char* name) {
    return get_member(indexes[0], name).is_number_integer();
  };
  return has_integer("start") && has_integer("stop") && has_integer("step") &&
                 indexes[0]["step"] != 0
             ? &indexes[0]
             : nullptr;
}

bool is_default_range(const Json& range) {
  return get_member(range, "name").is_null() && range["start"] == 0 && range["step"] == 1;
}

std::optional<RangeIndex> read_range_index(const Json& pandas,
                                           std::span<const std::string> column_names,
                                           int64_t row_count) {
  const Json* range = find_range(pandas);
  if (range == nullptr) return std::nullopt;
  const auto start = (*range)["start"].get<int64_t>();
  const auto step = (*range)["step"].get<int64_t>();
  const __int128_t length =
      (__int128_t{(*range)["stop"].get<int64_t>()} - start + step - (step > 0 ? 1 : -1)) / step;
  if (std::max<__int128_t>(length, 0) != row_count) return std::nullopt;
  const Json& name = get_member(*range, "name");
  std::string column_name = name.is_string() ? name.get<std::string>() : name.dump();
  for (int level = 0;
       (level == 0 && name.is_null()) || std::ranges::contains(column_names, column_name); ++level)
    column_name = "__index_level_" + std::to_string(level) + "__";
  return RangeIndex{column_name, is_default_range(*range), start, step};
}

// An absent CRS is longitude and latitude, and a null one is unknown.
std::string describe_geometry(const Json& column) {
  const Json& crs = get_member(column, "crs");
  const Json& id = get_member(crs, "id");
  std::string text = "geometry with CRS ";
  text += !column.contains("crs") ? R"({"authority":"OGC","code":"CRS84"})"
                                  : dump_canonically(id.is_null() ? crs : id);
  for (const char* name : {"encoding", "edges", "epoch"}) {
    const Json& value = get_member(column, name);
    if (!value.is_null() && value != "WKB" && value != "planar")
      text += std::string(", ") + name + " " + value.dump();
  }
  return text;
}

}  // namespace

FileMetadata::FileMetadata(const arrow::KeyValueMetadata* metadata,
                           std::span<const std::string> column_names, int64_t row_count) {
  range_index_ = read_range_index(parse_value(metadata, "pandas"), column_names, row_count);
  const Json geo = parse_value(metadata, "geo");
  for (const auto& [name, column] : get_member(geo, "columns").items()) {
    meanings_[name] = describe_geometry(column);
    extents_[name] =
        get_member(column, "bbox").dump() + get_member(column, "geometry_types").dump();
  }
  const Json hugging_face = parse_value(metadata, "huggingface");
  for (const auto& [name, feature] :
       get_member(get_member(hugging_face, "info"), "features").items()) {
    const Json& element = feature.contains("feature") ? feature["feature"] : feature;
    if (get_member(element, "_type") == "ClassLabel")
      meanings_[name] = "class labels " + get_member(element, "names").dump();
  }
}

std::string FileMetadata::get_meaning(const std::string& column_name) const {
  const auto found = meanings_.find(column_name);
  return found == meanings_.end() ? "" : found->second;
}

std::string FileMetadata::get_extent(const std::string& column_name) const {
  const auto found = extents_.find(column_name);
  return found == extents_.end() ? "" : found->second;
}

std::string FileMetadata::revise_value(const std::string& key, const std::string& value,
                                       std::span<const std::string> generated_columns,
                                       bool has_other_extents) const {
  if (key != "pandas" && !(key == "geo" && has_other_extents)) return value;
  const Json original = parse_json(value);
  if (!original.is_object()) return value;
  Json revised = original;
  if (key == "geo") {
    for (Json& column : revised["columns"]) {
      if (!column.is_object()) continue;
      column.erase("bbox");
      column["geometry_types"] = Json::array();
    }
  } else if (get_member(original, "columns").is_array()) {
    // pandas would convert a partition column to the type that it had before it was taken out.
    const auto is_generated = [&](const Json& column) {
      const Json& name = get_member(column, "field_name");
      return name.is_string() && std::ranges::contains(generated_columns, name.get<std::string>());
    };
    std::erase_if(revised["columns"].get_ref<Json::array_t&>(), is_generated);
    const Json* range = find_range(original);
    if (range_index_ && range != nullptr &&
        std::ranges::contains(generated_columns, range_index_->column_name)) {
      revised["index_columns"] = Json::array({range_index_->column_name});
      revised["columns"].push_back({{"name", get_member(*range, "name")},
                                    {"field_name", range_index_->column_name},
                                    {"pandas_type", "int64"},
                                    {"numpy_type", "int64"},
                                    {"metadata", nullptr}});
    } else if (range != nullptr && !is_default_range(*range)) {
      // It does not describe this file, and would label an output that happens to have its length.
      revised["index_columns"] = Json::array();
    }
  }
  return revised == original ? value : revised.dump();
}

}  // namespace keysieve
