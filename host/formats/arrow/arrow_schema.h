// Questions about the types of Arrow's C data interface.
#pragma once

#include "host/keys/typed_value.h"
#include "host/records/key_columns.h"
#include "keysieve/arrow.h"

namespace keysieve {

bool is_struct(const ArrowSchema& schema);
bool is_list(const ArrowSchema& schema);
Names get_member_names(const ArrowSchema& schema);

// Whether it is or contains a VARIANT, whose equal values may be stored in different bytes.
bool contains_variant(const ArrowSchema& schema);

// Nothing for the null type, which fits any other.
std::optional<ValueType> get_value_type(const ArrowSchema& schema);

// Whether pandas or Dask gives this name to the column of an index that has none.
bool is_unnamed_index(std::string_view column_name);

}  // namespace keysieve
