// Finds a key's columns among those of a table.
#pragma once

#include "host/records/scan_options.h"

namespace keysieve {

using Names = std::vector<std::string>;

// The first names in quotes, for a message.
std::string format_name_list(const Names& names);

// Trimmed, and in lower case.
std::string loose_form(std::string_view name);

// Those with just this name, or else those with the same loose form.
std::vector<size_t> columns_named(const Names& names, const std::string& name);

// `names` is null for a table without a header. Throws Error.
std::vector<size_t> find_key_columns(const std::vector<KeyField>& fields, const Names* names,
                                     std::string_view option = "--key", bool is_text = true);

// In rising order.
std::vector<size_t> find_excepted_columns(const ScanOptions& scan_options, const Names* names);

// For JSON Lines. Throws Error if whole records have other partition columns than the saved keys.
void validate_record_partitions(const ScanOptions& scan_options);

// The indexes of the partition columns that --except does not name.
std::vector<size_t> find_compared_partitions(std::span<const PartitionColumn> columns,
                                             const std::vector<KeyField>& except);

// These throw Error for a table that the job cannot take.
void validate_added_name(const ScanOptions& scan_options, const Names& names);
// `columns` counts those that --except leaves.
void check_key_width(const ScanOptions& scan_options, size_t columns);

// For whole rows: the place in the key of each column that is left, or nothing if all keep their
// own. The names are in their loose form.
std::vector<uint32_t> order_columns(const ScanOptions& scan_options, Names names,
                                    std::span<const size_t> excepted);

}  // namespace keysieve
