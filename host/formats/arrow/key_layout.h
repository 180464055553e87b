// Finds the fields of a key, and the value fields, in an Arrow schema.
#pragma once

#include "host/formats/arrow/list_path.h"
#include "host/formats/parquet/parquet_module.h"
#include "host/records/key_columns.h"

namespace keysieve {

struct KeyLayout {
  std::vector<FieldPath> paths;  // in the key's order, and then the value fields
  Names names;                   // of the key's fields
  bool is_whole_row = false;
  // For each path, the steps that continue it within a list.
  std::vector<std::vector<PathStep>> list_steps;

  bool has_list_steps() const {
    return std::ranges::any_of(list_steps, [](const auto& steps) { return !steps.empty(); });
  }
};

// A schema that is no struct is that of a table's one column. Throws Error.
KeyLayout find_key_layout(const ScanOptions& scan_options, const ArrowSchema& schema);

const ArrowSchema& get_field_schema(const ArrowSchema& schema, const FieldPath& path);

// Integers are hashed faster as such than as text. So this is the best type for keys that are
// compared only with others of the same column.
KeyType natural_type(const ScanOptions& scan_options, const KeyLayout& layout,
                     const ArrowSchema& schema);

}  // namespace keysieve
