#include "host/records/table_directories.h"

#include <fmt/format.h>

#include <filesystem>

#include "host/io/paths.h"
#include "host/records/hive_partitions.h"
#include "host/runtime/text.h"
#include "keysieve/error.h"

namespace keysieve {
namespace {

// Returns the name of the format whose log is `directory`/`name`, or an empty string.
std::string_view identify_table_log(const std::string& directory, std::string_view name) {
  if (name != "_delta_log" && name != ".hoodie" && name != "metadata") return "";
  const std::string path = fmt::format("{}/{}", directory, name);
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) return "";
  if (name != "metadata") return name == ".hoodie" ? "a Hudi" : "a Delta";
  // Iceberg names its metadata files v3.metadata.json or 00003-UUID.metadata.json.
  bool has_table_metadata = false;
  for_each_name(path, [&](const std::string& entry) {
    const size_t digit = entry.starts_with('v') ? 1 : 0;
    has_table_metadata |=
        entry.contains(".metadata.json") && entry.find_first_of("0123456789") == digit;
  });
  return has_table_metadata ? "an Iceberg" : "";
}

}  // namespace

void validate_directory_entry(const std::string& directory, const std::string& name) {
  const std::string_view format = identify_table_log(directory, name);
  if (format.empty()) return;
  throw Error(fmt::format(
      "{} is {} table, whose files also hold deleted and outdated rows; export its current "
      "snapshot to Parquet with the table's own library, and read that",
      quote(directory), format));
}

void validate_not_within_table(const std::string& directory) {
  std::error_code ignored;
  // Delta and Iceberg keep data in partition directories, and Iceberg under data/. Hudi's have any
  // name.
  bool is_data_directory = true;
  for (std::filesystem::path path = std::filesystem::canonical(directory, ignored);
       path.has_relative_path(); path = path.parent_path()) {
    const std::string name = path.filename();
    if (name == ".hoodie") return;
    is_data_directory &= is_partition_directory(name) || name == "data";
    validate_directory_entry(path.parent_path(), ".hoodie");
    if (is_data_directory)
      validate_directory_entry(path.parent_path(), name == "data" ? "metadata" : "_delta_log");
  }
}

}  // namespace keysieve
