#include "host/formats/arrow/arrow_schema.h"

namespace keysieve {
namespace {

std::string_view get_format(const ArrowSchema& schema) {
  return schema.format == nullptr ? "" : schema.format;
}

}  // namespace

bool is_struct(const ArrowSchema& schema) { return get_format(schema) == "+s"; }

bool is_list(const ArrowSchema& schema) {
  const std::string_view format = get_format(schema);
  return schema.n_children == 1 &&
         (format == "+l" || format == "+L" || format.starts_with("+v") || format.starts_with("+w"));
}

Names get_member_names(const ArrowSchema& schema) {
  Names names;
  for (int64_t i = 0; i < schema.n_children; ++i)
    names.emplace_back(schema.children[i]->name == nullptr ? "" : schema.children[i]->name);
  return names;
}

// Spark 4.0 writes no annotation, so it is recognized by the members that the specification
// prescribes. NOLINTNEXTLINE(misc-no-recursion): no deeper than the schema
bool contains_variant(const ArrowSchema& schema) {
  const Names names = get_member_names(schema);
  size_t variant_member_count = 0;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string_view format = get_format(*schema.children[i]);
    const bool is_binary = format == "z" || format == "Z" || format == "vz";
    variant_member_count +=
        names[i] == "typed_value" || (is_binary && (names[i] == "metadata" || names[i] == "value"))
            ? 1
            : 0;
    if (contains_variant(*schema.children[i])) return true;
  }
  return names.size() > 1 && variant_member_count == names.size() &&
         std::ranges::contains(names, "metadata");
}

std::optional<ValueType> get_value_type(const ArrowSchema& schema) {
  const std::string_view format =
      get_format(schema.dictionary != nullptr ? *schema.dictionary : schema);
  if (format == "n") return std::nullopt;
  if (format == "b") return ValueType::boolean;
  if (format == "f") return ValueType::float32;
  if (format == "g") return ValueType::float64;
  if (format.size() == 1 && std::string_view("cCsSiIlL").contains(format))
    return ValueType::integer;
  if (format.starts_with("d:")) return ValueType::decimal;
  if (format.starts_with("td") || format.starts_with("tt") || format.starts_with("ts"))
    return ValueType::temporal;
  return format == "e" || format.starts_with('t') || format.starts_with('+') ? ValueType::other
                                                                             : ValueType::text;
}

bool is_unnamed_index(std::string_view column_name) {
  return column_name == "__null_dask_index__" ||
         (column_name.starts_with("__index_level_") && column_name.ends_with("__"));
}

}  // namespace keysieve
