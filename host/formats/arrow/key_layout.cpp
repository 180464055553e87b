#include "host/formats/arrow/key_layout.h"

#include "host/formats/arrow/arrow_schema.h"
#include "host/formats/arrow/column.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

struct ResolvedField {
  FieldPath path;  // empty if there is no such field
  std::vector<PathStep> list_steps;
};

// A member's own name may have dots too.
// NOLINTNEXTLINE(misc-no-recursion): each call takes a part of the name
ResolvedField resolve_dotted_path(const ArrowSchema& schema, const std::string& name) {
  const Names names = get_member_names(schema);
  if (const std::vector<size_t> named = columns_named(names, name); named.size() == 1)
    return {{static_cast<uint32_t>(named[0])}};
  for (size_t dot = name.find('.'); dot < name.size(); dot = name.find('.', dot + 1)) {
    const std::vector<size_t> named = columns_named(names, name.substr(0, dot));
    if (named.size() != 1) continue;
    const auto index = static_cast<uint32_t>(named[0]);
    const ArrowSchema& member = *schema.children[index];
    if (is_list(member)) {
      if (auto steps = resolve_list_path(member, name.substr(dot + 1)))
        return {{index}, std::move(*steps)};
    } else if (is_struct(member)) {
      ResolvedField field = resolve_dotted_path(member, name.substr(dot + 1));
      if (field.path.empty()) continue;
      field.path.insert(field.path.begin(), index);
      return field;
    }
  }
  return {};
}

void add_field(const KeyField& field, const ArrowSchema& schema, const Names& names,
               std::string_view option, KeyLayout& layout) {
  ResolvedField resolved = field.number ? ResolvedField() : resolve_dotted_path(schema, field.name);
  if (resolved.path.empty())
    resolved.path = {static_cast<uint32_t>(find_key_columns({field}, &names, option, false)[0])};
  layout.paths.push_back(std::move(resolved.path));
  layout.list_steps.push_back(std::move(resolved.list_steps));
}

// An unnamed index only labels rows. It stays in the key if it is all of it, or if a set or filter
// holds rows with it.
void except_unnamed_indexes(const ScanOptions& scan_options, const Names& loose_names,
                            std::vector<size_t>& excepted) {
  Names compared;
  std::vector<size_t> indexes;
  for (size_t column = 0; column < loose_names.size(); ++column) {
    if (std::ranges::contains(excepted, column)) continue;
    compared.push_back(loose_names[column]);
    if (is_unnamed_index(loose_names[column])) indexes.push_back(column);
  }
  if (indexes.empty() || indexes.size() == compared.size() ||
      scan_options.column_orders->has_order(compared))
    return;
  excepted.append_range(indexes);
  std::ranges::sort(excepted);
}

void add_whole_row(const ScanOptions& scan_options, const Names& names, KeyLayout& layout) {
  Names loose;
  for (const std::string& name : names) loose.push_back(loose_form(name));
  std::vector<size_t> excepted = find_excepted_columns(scan_options, &names);
  except_unnamed_indexes(scan_options, loose, excepted);
  check_key_width(scan_options, names.size() - excepted.size());
  const std::vector<uint32_t> places = order_columns(scan_options, loose, excepted);
  layout.paths.resize(names.size() - excepted.size());
  layout.names.resize(layout.paths.size());
  layout.list_steps.resize(layout.paths.size());
  for (uint32_t column = 0, left = 0; column < names.size(); ++column) {
    if (std::ranges::binary_search(excepted, column)) continue;
    const uint32_t place = places.empty() ? left : places[left];
    layout.paths[place] = {column};
    layout.names[place] = names[column];
    ++left;
  }
}

}  // namespace

const ArrowSchema& get_field_schema(const ArrowSchema& schema, const FieldPath& path) {
  const ArrowSchema* field = &schema;
  for (const uint32_t member : path) field = field->children[member];
  return *field;
}

KeyLayout find_key_layout(const ScanOptions& scan_options, const ArrowSchema& schema) {
  if (!is_struct(schema)) {
    if (scan_options.named_fields().empty() && scan_options.value_fields.empty())
      return {{{}}, {""}, true, {{}}};
    throw UsageError("the data is one array, which has no columns to name");
  }
  const Names names = get_member_names(schema);
  if (names.empty()) throw Error("it has no columns");
  validate_added_name(scan_options, names);
  KeyLayout layout{.is_whole_row = scan_options.key.empty()};
  if (layout.is_whole_row) add_whole_row(scan_options, names, layout);
  for (const KeyField& field : scan_options.key) {
    add_field(field, schema, names, "--key", layout);
    const bool is_column = layout.paths.back().size() == 1 && layout.list_steps.back().empty();
    layout.names.push_back(is_column ? names[layout.paths.back()[0]] : field.name);
  }
  for (size_t i = 0; i < layout.paths.size(); ++i) {
    if (!contains_variant(get_field_schema(schema, layout.paths[i]))) continue;
    throw Error(
        "the column " + quote(layout.names[i], 60) +
        " is or contains a VARIANT, whose equal values may differ in "
        "their bytes; cast it to JSON text, or leave it out of the key with --key or --except");
  }
  if (layout.paths.size() > 1 && scan_options.input.settings.type != KeyType::text)
    throw UsageError("an integer --type needs a key of one field");
  for (const ValueField& value : scan_options.value_fields)
    add_field(value.field, schema, names, value.option, layout);
  return layout;
}

KeyType natural_type(const ScanOptions& scan_options, const KeyLayout& layout,
                     const ArrowSchema& schema) {
  const Input& input = scan_options.input;
  if (layout.names.size() != 1 || input.settings != KeySettings{} || !input.nulls.empty() ||
      scan_options.tokens.is_enabled())
    return input.settings.type;
  const ArrowSchema* field = &get_field_schema(schema, layout.paths[0]);
  if (field->dictionary != nullptr) field = field->dictionary;
  const std::string_view format = field->format == nullptr ? "" : field->format;
  if (format == "L") return KeyType::u64;
  return format.size() == 1 && std::string_view("cCsSiIl").contains(format) ? KeyType::i64
                                                                            : KeyType::text;
}

}  // namespace keysieve
