// A job's input files: found, checked and put in order before any is read.
#pragma once

#include "host/io/file.h"
#include "host/io/output_permissions.h"
#include "host/records/hive_partitions.h"
#include "host/records/input_options.h"

namespace keysieve {

// Some of a file, in whole records: bytes of text, or rows of Parquet.
struct Chunk {
  uint64_t begin = 0;
  uint64_t end = UINT64_MAX;

  bool ends_file() const { return end == UINT64_MAX; }
};

struct Source {
  std::string path;
  std::string relative;           // its name under --output-dir
  size_t operand;                 // which of the input's paths gave it
  std::optional<uint64_t> bytes;  // unknown for a pipe, which can be read only once
  FileVersion version;
  uint64_t changed_ns = 0;  // the inode's ctime, which a program cannot set back
  uint64_t start = 0;       // where standard input stood
  bool compressed = false;
  Chunk chunk{};  // that is read
};

struct Sources {
  Sources() = default;
  // Decides the input's format, and throws UsageError for options that don't fit it.
  Sources(Input given, const Resources& resources);

  // Of the whole files.
  std::optional<uint64_t> bytes() const;
  // What the input is likely to come to once it is decompressed.
  std::optional<uint64_t> estimated_decoded_bytes() const;
  bool may_be_compressed() const;
  PartitionValues get_partition_values(size_t file) const {
    return {partition_columns, files[file].relative};
  }

  Input input;
  bool format_is_by_name = input.format == Format::by_extension;
  std::string
      unknown_format_path;  // a file that is read as lines only because nothing tells its format
  std::string key_option = "--key";  // that error messages name for `input.key`
  std::vector<Source> files;
  std::vector<PartitionColumn> partition_columns;
  // For Parquet: another file has an unnamed pandas index, so a default one is a column too.
  bool has_pandas_index = false;
  size_t list_bytes = 0;  // of the memory cap
  OutputPermissions permissions;
};

[[noreturn]] void fail_as_changed(const std::string& name);

}  // namespace keysieve
