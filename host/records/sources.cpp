#include "host/records/sources.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <map>

#include "host/engine/plan.h"
#include "host/io/decoded_file.h"
#include "host/io/paths.h"
#include "host/io/signatures.h"
#include "host/records/input_files.h"
#include "host/runtime/machine.h"
#include "host/runtime/text.h"

namespace keysieve {
namespace {

std::optional<uint64_t> get_size(const FoundFile& file) {
  // An empty file in /proc has contents all the same, and is read like a pipe.
  const bool known = is_seekable(file.status) ||
                     (S_ISREG(file.status.st_mode) && !file.path.starts_with("/proc/"));
  return known ? std::optional<uint64_t>(file.status.st_size) : std::nullopt;
}

// The one format that an input's files have by their names.
class NamedFormat {
 public:
  void add(const FoundFile& file) {
    const std::optional<Format> named = format_by_extension(file.path);
    // An empty file, such as Spark's _SUCCESS, fits any format.
    if (get_size(file) == 0) {
      if (named && named != Format::lines) of_empty_ = named;
      has_files_ = true;
      return;
    }
    if (!named && untold_.empty()) untold_ = file.path;
    std::string& first = firsts_[named.value_or(Format::lines)];
    if (first.empty() || file.path < first) first = file.path;
    in_directory_ |= file.is_in_directory;
  }

  // A file that is not empty, and whose name tells no format.
  const std::string& unknown_format_path() const { return untold_; }

  Format decide(const Input& input) const {
    if (input.format != Format::by_extension) return input.format;
    if (firsts_.size() > 1) reject_if();
    if (!firsts_.empty()) return firsts_.begin()->first;
    return of_empty_.value_or(!has_files_ && !(input.key.empty() && input.except.empty())
                                  ? Format::jsonl
                                  : Format::lines);
  }

 private:
  [[noreturn]] void reject_if() const {
    std::pair one = *firsts_.begin();
    std::pair other = *std::next(firsts_.begin());
    const bool run_in_order = one.second < other.second;
    const auto& [first, second] = run_in_order ? std::tie(one, other) : std::tie(other, one);
    throw UsageError(fmt::format(
        "{} is {} by its name, but {} is {}; {}, or give one format for all with --format",
        quote(first.second), name_of(first.first), quote(second.second), name_of(second.first),
        in_directory_ ? fmt::format("pick the files with --include, as in --include '*.{}*'",
                                    get_inner_extension(other.second))
                      : "leave one out"));
  }

  std::map<Format, std::string> firsts_;
  std::optional<Format> of_empty_;
  std::string untold_;
  bool has_files_ = false;
  bool in_directory_ = false;
};

// Names the files from the deepest directory that holds all the inputs.
void name_from_common_directory(std::vector<Source>& files,
                                const std::vector<std::string>& operands) {
  namespace fs = std::filesystem;
  const auto whole = [](const std::string& path) {
    return fs::absolute(path).lexically_normal().string();
  };
  const auto get_directory = [&](const std::string& operand) {
    return whole((fs::is_directory(operand) ? operand : get_parent(operand)) + "/");
  };
  std::string common = get_directory(operands.front());
  for (const std::string& operand : operands) {
    const std::string other = get_directory(operand);
    while (!other.starts_with(common)) common.resize(common.rfind('/', common.size() - 2) + 1);
  }
  for (Source& file : files) file.relative = whole(file.path).substr(common.size());
}

void sort_files(std::vector<Source>& files) {
  std::vector<std::tuple<size_t, std::string, size_t>> keys;
  keys.reserve(files.size());
  for (const Source& file : files)
    keys.emplace_back(file.operand, make_path_sort_key(file.relative), keys.size());
  std::ranges::sort(keys);
  std::vector<Source> sorted;
  sorted.reserve(files.size());
  for (const auto& key : keys) sorted.push_back(std::move(files[std::get<2>(key)]));
  files = std::move(sorted);
}

// Opening each file also shows one that can't be read, before there is any output.
void examine(Source& source, Format format) {
  if (!source.bytes) return;
  const File file = source.path == "-" ? File::standard_input() : File::open(source.path, O_RDONLY);
  if (source.path == "-") {
    source.start = std::min(file.position(), *source.bytes);
    *source.bytes -= source.start;
  }
  std::array<uint8_t, kLongestSignature> first{};
  const Compression compression =
      format == Format::binary
          ? compression_by_extension(source.path)
          : compute_signature({first.data(), file.read_at(first, source.start)}).compression;
  source.compressed = compression != Compression::none;
}

}  // namespace

Sources::Sources(Input given, const Resources& resources) : input(std::move(given)) {
  NamedFormat named;
  std::optional<uint64_t> memory;  // a short list needs no look at the machine
  permissions = for_each_file(input, [&](FoundFile& file) {
    list_bytes += std::max(kKiB, 3 * file.path.size());
    if (list_bytes > kMinMemory / 2) {
      if (!memory) memory = memory_cap(resources.memory);
      // The remaining files are only counted, for the message.
      if (list_bytes > *memory / 4 * 3) return;
    }
    named.add(file);
    files.push_back({file.path, std::move(file.relative), file.operand, get_size(file),
                     FileVersion::of(file.status), get_change_time_ns(file.status)});
  });
  if (memory && list_bytes > *memory / 4 * 3) {
    throw Error(
        fmt::format(
            "the list of so many input files does not fit the memory cap of {}; it needs {}",
            byte_size(*memory), memory_option(3 * list_bytes + kMinMemory)),
        Error::Cause::memory_cap);
  }
  sort_files(files);
  if (input.paths.size() > 1) name_from_common_directory(files, input.paths);
  input.format = named.decide(input);
  if (format_is_by_name) unknown_format_path = named.unknown_format_path();
  check_options(input);
  for (Source& source : files) {
    examine(source, input.format);
    if (has_fields(input.format) && source.bytes != 0)
      add_partition_columns(source.relative, partition_columns);
  }
}

std::optional<uint64_t> Sources::bytes() const {
  uint64_t total = 0;
  for (const Source& source : files) {
    if (!source.bytes) return std::nullopt;
    total += *source.bytes;
  }
  return total;
}

std::optional<uint64_t> Sources::estimated_decoded_bytes() const {
  constexpr uint64_t kUsualRatio = 4;
  std::optional<uint64_t> total = bytes();
  for (const Source& source : files) {
    if (total && source.compressed) *total += (kUsualRatio - 1) * *source.bytes;
  }
  return total;
}

bool Sources::may_be_compressed() const {
  return std::any_of(files.begin(), files.end(),
                     [](const Source& source) { return source.compressed || !source.bytes; });
}

void fail_as_changed(const std::string& name) {
  throw Error(name + " changed while it was being read; run again when nothing writes to it");
}

Format format_of(const Input& input) {
  if (input.format != Format::by_extension) return input.format;
  NamedFormat named;
  for_each_file(input, [&](const FoundFile& file) { named.add(file); });
  return named.decide(input);
}

}  // namespace keysieve
