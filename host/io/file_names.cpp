#include "host/io/file_names.h"

#include <algorithm>
#include <array>

#include "host/runtime/text.h"

namespace keysieve {

std::string name_of(Compression compression) {
  constexpr std::array kNames{"plain", "gzip", "zstd", "xz", "bzip2"};
  return kNames.at(static_cast<size_t>(compression));
}

std::string get_extension(std::string_view path) {
  const size_t dot = path.find_last_of("./");
  if (dot == std::string_view::npos || path[dot] != '.') return "";
  return ascii_lower(path.substr(dot + 1));
}

std::string get_inner_extension(std::string_view path) {
  if (compression_by_extension(path) != Compression::none) path = path.substr(0, path.rfind('.'));
  return get_extension(path);
}

Compression compression_by_extension(std::string_view path) {
  const std::string extension = get_extension(path);
  if (extension == "gz") return Compression::gzip;
  if (extension == "xz") return Compression::xz;
  if (extension == "bz2") return Compression::bzip2;
  return extension == "zst" || extension == "zstd" ? Compression::zstd : Compression::none;
}

std::optional<Format> format_by_extension(std::string_view path) {
  const std::string extension = get_inner_extension(path);
  if (extension == "txt") return Format::lines;
  if (extension == "csv") return Format::csv;
  if (extension == "tsv") return Format::tsv;
  if (extension == "jsonl" || extension == "ndjson" || extension == "json") return Format::jsonl;
  if (extension == "parquet" || extension == "parq" || extension == "pq") return Format::parquet;
  return std::nullopt;
}

bool has_foreign_extension(std::string_view path) {
  static constexpr auto kForeign = std::to_array<std::string_view>(
      {"7z",  "arrow", "avro", "bgz",  "br",     "deflate", "duckdb", "feather",
       "h5",  "lz",    "lz4",  "lzma", "lzo",    "npy",     "npz",    "ods",
       "orc", "pdf",   "pkl",  "rar",  "snappy", "sqlite",  "tar",    "tgz",
       "xls", "xlsb",  "xlsm", "xlsx", "xml",    "html",    "zip"});
  return std::ranges::contains(kForeign, get_inner_extension(path));
}

}  // namespace keysieve
