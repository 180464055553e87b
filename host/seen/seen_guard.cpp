#include "host/seen/seen_guard.h"

#include <fmt/format.h>
#include <filesystem>

#include "host/runtime/text.h"

namespace keysieve {
namespace {

// Of an output that is there already, and that writing would replace.
std::optional<struct stat> status_of_result(const std::string& output) {
  const std::optional<struct stat> about =
      is_standard_output(output) ? std::nullopt : get_file_status(output);
  if (!about || names_a_descriptor(follow_links(output))) return std::nullopt;
  const bool holds_records =
      S_ISDIR(about->st_mode) ? !is_empty_directory(output) : S_ISREG(about->st_mode);
  return holds_records ? about : std::nullopt;
}

[[noreturn]] void fail_to_replace(const std::string& output, std::string_view advice) {
  throw Error(fmt::format("{} is already there, and is never replaced under --seen. {}",
                          quote(output), advice));
}

void validate_not_committed(const Manifest& manifest, const std::string& output,
                            OutputStamp stamp) {
  if (std::count(manifest.outputs.begin(), manifest.outputs.end(), stamp) == 0) return;
  fail_to_replace(output,
                  "Its keys were committed to the set, so it is the only copy of its records; "
                  "name another output");
}

}  // namespace

void validate_not_committed_output(const Manifest& manifest, const std::string& output) {
  if (!status_of_result(output)) return;
  // It may also lie in a committed directory.
  for (std::filesystem::path path = std::filesystem::canonical(output); path.has_relative_path();
       path = path.parent_path()) {
    if (const std::optional<struct stat> about = get_file_status(path))
      validate_not_committed(manifest, output, OutputStamp::of(*about));
  }
}

// A stamp does not survive a copy, so the advice must be safe for a committed file too.
void validate_replaceable(const Manifest& manifest, const std::string& output) {
  const std::optional<struct stat> about = status_of_result(output);
  if (!about) return;
  validate_not_committed(manifest, output, OutputStamp::of(*about));
  fail_to_replace(
      output,
      fmt::format(
          "The set has no record of it. If a failed run left it, its keys were not committed. If "
          "it has been copied or touched, or is older than the last {} commits, it may be the only "
          "copy of its records. Move it aside, or name another output",
          Manifest::kMaxOutputs));
}

void validate_set_is_not_input(const std::string& directory, const Sources& sources) {
  const std::optional<struct stat> set = get_file_status(directory);
  if (!set) return;
  for (const Source& source : sources.files) {
    const std::optional<struct stat> parent = get_file_status(get_parent(source.path));
    if (source.path != "-" && parent && same_file(*set, *parent)) {
      throw UsageError(fmt::format(
          "the input {} is in the seen-set's own directory; keep the set apart from the inputs",
          quote(source.path)));
    }
  }
}

void validate_set_is_not_output(const std::string& directory, const std::string& output) {
  if (!is_standard_output(output) && is_same_location(output, directory))
    throw UsageError(quote(output) + " is in the seen-set's own directory; name a path outside it");
}

}  // namespace keysieve
